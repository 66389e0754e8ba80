"""Fit each class pair's sigmoid on cross-validated decision values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from .._solvers.arrays import Floats, Indices
from .._solvers.dual.formulations import c_classification
from .._solvers.dual.problem import Outcome, Problem, Solution
from .._solvers.dual.solve import Trainer
from .._solvers.dual.starts import warm_started
from ._sigmoids import fit_sigmoid

N_FOLDS = 5
PAIRS_AT_ONCE = 32  # bounds the memory of their problems and solutions


@dataclass(frozen=True)
class Pair:
    """A solved class pair, as a C-SVC whose costs are `C` times the rows' own."""

    positive: Indices
    negative: Indices
    solution: Solution
    C: float

    @property
    def has_boundary(self) -> bool:
        return len(self.solution.rows) > 0 and self.solution.outcome is not Outcome.COLLAPSED


def assign_folds(members: Sequence[Indices], n_rows: int, rng: np.random.RandomState) -> Indices:
    """Each row's fold. Every class is spread evenly, and with it every pair."""
    folds = np.zeros(n_rows, dtype=np.intp)
    for rows in members:
        folds[rng.permutation(rows)] = np.arange(len(rows)) % N_FOLDS
    return folds


def calibrate(
    trainer: Trainer, pairs: Sequence[Pair], folds: Indices, cost: Floats, weights: Floats
) -> tuple[Floats, list[Solution]]:
    """The pairs' (2, n_pairs) sigmoids, and how the fits on their folds ended."""
    sigmoids, endings = np.zeros((2, len(pairs))), []
    for first in range(0, len(pairs), PAIRS_AT_ONCE):
        batch = [Folds(pair, folds, cost) for pair in pairs[first : first + PAIRS_AT_ONCE]]
        jobs = [(each, fold) for each in batch for fold in range(len(each.held_out))]
        solutions = trainer.solve_all(
            [partial(each.without, fold) for each, fold in jobs],
            [len(each.whole.rows) for each, _ in jobs],
        )
        held_out = [each.whole.rows[each.held_out[fold]] for each, fold in jobs]
        fold_values = iter(trainer.decision_values(solutions, held_out))
        for index, each in enumerate(batch, first):
            rows, values = each.whole.rows, np.zeros(len(each.whole.rows))
            for places in each.held_out:
                values[places] = next(fold_values)
            if len(rows):
                sigmoids[:, index] = fit_sigmoid(values, each.whole.linear > 0, weights[rows])
        endings += [replace(each, rows=np.arange(0), beta=np.zeros(0)) for each in solutions]
    return sigmoids, endings


class Folds:
    """A pair's problem, and the places in it of each fold. Without a boundary it has none."""

    def __init__(self, pair: Pair, folds: Indices, cost: Floats) -> None:
        self.whole = c_classification(pair.positive, pair.negative, cost * pair.C)
        beta = np.zeros(len(folds))
        beta[pair.solution.rows] = pair.solution.beta
        self._beta, self._folds = beta[self.whole.rows], folds[self.whole.rows]
        n_folds = N_FOLDS if pair.has_boundary else 0
        self.held_out = [np.flatnonzero(self._folds == fold) for fold in range(n_folds)]

    def without(self, fold: int) -> Problem:
        """The problem on the other folds, started from the whole one's solution."""
        kept, whole = np.flatnonzero(self._folds != fold), self.whole
        boxes = whole.lower[kept], whole.upper[kept]
        problem = Problem(whole.rows[kept], whole.linear[kept], *boxes, is_support_known=True)
        return warm_started(problem, self._beta[kept])
