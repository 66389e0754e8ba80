"""One-vs-one classification, in LIBSVM's order and signs.

Pairs run (0, 1), (0, 2), ..., (1, 2), ..., and a pair's first class is its positive one. Support
vectors are grouped by class. Each has a coefficient against every other class, in class order.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations, pairwise

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from .._solvers.formulations import c_classification
from .._solvers.kernel_functions import KernelFunction, TrainingKernel
from .._solvers.layout import centre_of, subtract
from .._solvers.problem import Floats, Indices, Matrix, Settings, Solution
from .._solvers.solve import solve_all
from .._solvers.team import Worker
from .._solvers.threads import run_jobs, team_size


def pairs_of_classes(n_classes: int) -> Indices:
    """Row c numbers the pairs of class c with each other class, in class order."""
    table = np.zeros((n_classes, n_classes), dtype=np.intp)
    table[np.triu_indices(n_classes, 1)] = np.arange(n_classes * (n_classes - 1) // 2)
    return (table + table.T)[~np.eye(n_classes, dtype=bool)].reshape(n_classes, -1)


def solve_pairs(
    members: Sequence[Indices],
    cost: Floats,
    kernel: TrainingKernel,
    settings: Settings,
    *,
    cache_bytes: float,
    n_threads: int | None,
) -> list[Solution]:
    """C-SVC for every pair of classes, given each class's rows."""
    pairs = list(combinations(members, 2))
    return solve_all(
        [partial(c_classification, first, second, cost) for first, second in pairs],
        [len(first) + len(second) for first, second in pairs],
        kernel,
        settings,
        cache_bytes=cache_bytes,
        n_threads=n_threads,
    )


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


@dataclass(frozen=True)
class PairModels:
    """The decision functions of all the pairs."""

    kernel: KernelFunction
    vectors: Matrix
    class_sizes: NDArray[np.int32]
    coef: Floats
    intercept: Floats

    def values(self, X: Matrix, n_threads: int | None) -> Floats:
        """The (n_pairs, n_rows) decision values, in float64."""
        values = np.repeat(self.intercept[:, None], X.shape[0], axis=1)
        if not self.vectors.shape[0]:
            return values
        kernel = self.kernel.between(X, self.vectors, balanced=True)
        groups = list(zip(pairs_of_classes(len(self.class_sizes)), self._columns(), strict=True))

        def add_sums(_: None, worker: Worker) -> None:
            for pairs, columns in groups:
                values[pairs] += kernel.times(worker, columns, self.coef.take(columns, axis=1)).T

        work = X.shape[0] * self.vectors.shape[0] * kernel.entry_work
        with np.errstate(over="ignore", invalid="ignore"):
            run_jobs(add_sums, [None], team_size(n_threads, work))
        if not np.isfinite(values).all():
            raise ValueError("The decision values are too large to stay finite. Rescale X.")
        return values

    def weight_vectors(self) -> Matrix:
        """Each pair's normal vector, for the linear kernel; sparse if the support vectors are."""
        pairs = pairs_of_classes(len(self.class_sizes)).repeat(self.class_sizes, axis=0)
        against, columns = self.coef.nonzero()
        by_pair = sp.csr_array(
            (self.coef[against, columns], (pairs[columns, against], columns)),
            shape=(len(self.intercept), self.vectors.shape[0]),
        )
        # A pair's coefficients sum to zero, so centring only spares the sum its cancellation.
        return by_pair @ subtract(self.vectors, centre_of(self.vectors))

    def _columns(self) -> list[Indices]:
        return [np.arange(*ends) for ends in pairwise([0, *np.cumsum(self.class_sizes)])]


def count_votes(values: Floats, n_classes: int) -> Indices:
    """The (n_rows, n_classes) votes. A value above zero is one for the pair's first class."""
    first_wins = values > 0
    votes = [
        (~first_wins[pairs[:label]]).sum(axis=0) + first_wins[pairs[label:]].sum(axis=0)
        for label, pairs in enumerate(pairs_of_classes(n_classes))
    ]
    return np.stack(votes, axis=1)


def one_vs_rest_scores(values: Floats, n_classes: int) -> Floats:
    """The votes, plus the class's summed margins squeezed into (-1/3, 1/3) to order ties."""
    margins = np.stack(
        [
            values[pairs[label:]].sum(axis=0) - values[pairs[:label]].sum(axis=0)
            for label, pairs in enumerate(pairs_of_classes(n_classes))
        ],
        axis=1,
    )
    return np.asarray(count_votes(values, n_classes) + margins / (3 * (abs(margins) + 1)))
