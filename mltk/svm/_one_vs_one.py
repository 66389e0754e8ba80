"""One-vs-one classification: from the class pairs' solutions to coefficients, and on to votes."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from .._solvers.arrays import Floats, Indices
from .._solvers.dual.problem import Solution
from ._coefficients import pairs_of_classes


def gather_support(
    solutions: Sequence[Solution], labels: Indices, n_classes: int
) -> tuple[Indices, Floats]:
    """The rows that support any pair, and their (n_classes - 1, n_support) coefficients."""
    is_support = np.zeros(len(labels), dtype=bool)
    for solution in solutions:
        is_support[solution.rows] = True
    support = np.flatnonzero(is_support)
    support = support[np.argsort(labels[support], kind="stable")]
    column = np.zeros(len(labels), dtype=np.intp)
    column[support] = np.arange(len(support))
    coef = np.zeros((n_classes - 1, len(support)))
    for (first, second), solution in zip(combinations(range(n_classes), 2), solutions, strict=True):
        against = np.where(solution.beta > 0, second - 1, first)
        coef[against, column[solution.rows]] = solution.beta
    return support, coef


def count_votes(first_wins: NDArray[np.bool_], n_classes: int) -> Indices:
    """The (n_rows, n_classes) votes, given for which rows each pair's first class wins."""
    wins = first_wins[pairs_of_classes(n_classes)] == _is_first(n_classes)[:, :, None]
    return np.asarray(wins.sum(axis=1).T)


def one_vs_rest_scores(values: Floats, n_classes: int) -> Floats:
    """The votes, plus the class's summed margins squeezed into (-1/3, 1/3) to order ties."""
    signs = np.where(_is_first(n_classes), 1.0, -1.0)
    margins = np.einsum("cpr,cp->rc", values[pairs_of_classes(n_classes)], signs)
    votes = count_votes(values >= 0, n_classes)  # unlike `predict` at zero, as in scikit-learn
    return np.asarray(votes + margins / (3 * (abs(margins) + 1)))


def _is_first(n_classes: int) -> NDArray[np.bool_]:
    """Whether each class is the first in each of its pairs."""
    return np.arange(n_classes)[:, None] <= np.arange(n_classes - 1)
