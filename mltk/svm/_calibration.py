"""Fit each class pair's sigmoid on cross-validated decision values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from .._solvers.formulations import c_classification
from .._solvers.problem import Floats, Indices, Outcome, Problem, Solution
from .._solvers.solve import Trainer
from .._solvers.starts import warm_started
from ._sigmoids import fit_sigmoid

N_FOLDS = 5
PAIRS_AT_ONCE = 64  # bounds the memory of the folds' solutions


@dataclass(frozen=True)
class Pair:
    """A solved class pair, as a C-SVC whose costs are `C` times the rows' own."""

    positive: Indices
    negative: Indices
    solution: Solution
    C: float

    @property
    def rows(self) -> Indices:
        return np.concatenate([self.positive, self.negative])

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
    sigmoids, endings = [], []
    for first in range(0, len(pairs), PAIRS_AT_ONCE):
        batch = pairs[first : first + PAIRS_AT_ONCE]
        jobs = [(pair, fold) for pair in batch if pair.has_boundary for fold in range(N_FOLDS)]
        solutions = trainer.solve_all(
            [partial(_without_fold, pair, folds, fold, cost) for pair, fold in jobs],
            [len(pair.rows) for pair, _ in jobs],
        )
        held_out = [pair.rows[folds[pair.rows] == fold] for pair, fold in jobs]
        fold_values = iter(trainer.decision_values(solutions, held_out))
        for pair in batch:
            rows, values = pair.rows, np.zeros(len(pair.rows))
            for fold in range(N_FOLDS if pair.has_boundary else 0):
                values[folds[rows] == fold] = next(fold_values)
            is_positive = np.repeat([1.0, 0.0], [len(pair.positive), len(pair.negative)])
            sigmoids.append(
                fit_sigmoid(values, is_positive, weights[rows]) if len(rows) else (0, 0)
            )
        endings += [replace(each, rows=np.arange(0), beta=np.zeros(0)) for each in solutions]
    return np.array(sigmoids, dtype=float).T.copy(), endings


def _without_fold(pair: Pair, folds: Indices, fold: int, cost: Floats) -> Problem:
    """The pair's problem on the other folds, started from its full solution."""
    positive, negative = (rows[folds[rows] != fold] for rows in (pair.positive, pair.negative))
    problem = c_classification(positive, negative, cost)
    problem = replace(problem, lower=problem.lower * pair.C, upper=problem.upper * pair.C)
    beta = np.zeros(len(folds))
    beta[pair.solution.rows] = pair.solution.beta
    return warm_started(problem, beta[problem.rows])
