"""Copies of a row with the same target are one variable with a wider box."""

import math
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from ..arrays import Floats, Indices, Matrix
from ..dual import ProblemBatch, Solutions
from ..models import pairs_of_classes
from ..rows import first_copies
from .task import Task

LEAST_ROWS = 1000  # looking for copies would show in the time of a smaller fit
LEAST_SHARE = 0.05  # fewer copies do not repay their merging


def copies_in(X: Matrix, task: Task) -> Indices | None:
    """Each row's first copy, if enough rows have an earlier one."""
    if (n_rows := X.shape[0]) < LEAST_ROWS:
        return None
    y = np.zeros(n_rows) if task.svm_type == "one_class" else task.y.astype(float)
    # A sample holds both rows of a pair with a chance of (size / n_rows)^2, and so shows at least
    # twenty copies on average if there are enough.
    size = math.isqrt(round(20 / LEAST_SHARE * n_rows))
    sample = np.sort(np.random.default_rng(0).choice(n_rows, size, replace=False))
    for rows, least in (sample, 10), (np.arange(n_rows), LEAST_SHARE * n_rows):
        firsts = first_copies(X, rows, y[rows])
        if np.count_nonzero(firsts != np.arange(len(rows))) < least:
            return None
    return firsts


class Merger(NamedTuple):
    """A batch, the same one with its copies `merged`, and where each variable went."""

    whole: ProblemBatch
    merged: ProblemBatch
    places: Indices

    @classmethod
    def of(cls, batch: ProblemBatch, firsts: Indices) -> Self:
        """Merge the variables that have the same first copy and the same sign."""
        if not len(batch.rows):  # a fold may have no rows with weight
            return cls(batch, batch, batch.rows)
        keys = 2 * firsts[batch.rows] + (batch.bounds < 0)
        leaders = np.empty(2 * len(firsts), dtype=np.intp)
        leaders[keys[::-1]] = np.arange(len(keys))[::-1]  # the last assignment to a key stays
        is_leader = leaders[keys] == np.arange(len(keys))
        counts = np.concatenate([[0], is_leader.cumsum()])
        places, guess = counts[leaders[keys]], batch.guess
        merged = replace(
            batch,
            rows=batch.rows[is_leader],
            linear=batch.linear[is_leader],
            bounds=np.asarray(np.bincount(places, batch.bounds), dtype=float),
            starts=counts[batch.starts],
            guess=None if guess is None else np.array([np.bincount(places, g) for g in guess]),
        )
        return cls(batch, merged, places)

    def spread(self, solutions: Solutions) -> Solutions:
        """The whole batch's solutions. Copies fill up in order, so at most one of them is free."""
        whole, n_classes = self.whole, len(self.whole.starts) - 1
        beta = solutions.beta.take(self.places, axis=1)
        copies = np.flatnonzero(np.bincount(self.places)[self.places] > 1)
        places, widths = self.places[copies], abs(whole.bounds[copies])
        before, total = _sums_before(places, widths), abs(self.merged.bounds[places])
        against, used = beta[:, copies].nonzero()
        labels = whole.starts.searchsorted(copies[used], side="right") - 1
        pairs, value = pairs_of_classes(n_classes)[labels, against], beta[against, copies[used]]
        C = np.minimum(whole.C[pairs], np.finfo(float).max)
        with np.errstate(over="ignore"):
            box, is_full = C * widths[used], abs(value) >= C * total[used]
            share = np.where(is_full, box, (abs(value) - C * before[used]).clip(0, box))
        beta[against, copies[used]] = np.copysign(share, value)
        was_counted = is_full & (before[used] == 0)
        np.add.at(solutions.n_bounded, pairs[(share == box) & ~was_counted], 1)
        return solutions._replace(beta=beta)


def _sums_before(places: Indices, widths: Floats) -> Floats:
    """For each variable, the widths of the earlier ones in the same place."""
    order = np.argsort(places, kind="stable")
    places, sums, step = places[order], widths[order], 1
    # Doubling adds only within a place. One running sum would round by the size of all the others.
    while (is_same := places[step:] == places[:-step]).any():
        sums[step:] += np.where(is_same, sums[:-step], 0)
        step *= 2
    before = np.zeros(len(places))
    before[order[1:]] = np.where(places[1:] == places[:-1], sums[:-1], 0)
    return before
