"""One stage of an adaptive search: the candidates that are scored on samples of one size."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np
from scipy.special import stdtrit

from .._solvers import WarmStart
from ._data import Split
from ._nesting import Preprocessing
from ._plan import CandidateGroup, plan
from ._report import Record
from ._run import Runner, Task
from ._score import Scoring
from ._space import Cell, Space

# Folds are counted by their test rows, which decide how noisy a mean score is.
FIRST_TEST_ROWS = 1000  # every candidate of a stage gets this many
MOST_TEST_ROWS = 5000  # and those that are not dropped, this many
CONFIDENCE = 0.95  # that a dropped candidate is worse than the leader
PRICE_OF_C = 0.004  # the share of the loss that doubling C must save, where time matters
DISAGREEMENT = 0.25  # the rows on which two close candidates differ, per row that they get wrong
PATIENCE = 2  # scores below a path's best, after which it ends


@dataclass(frozen=True)
class Problem:
    """What all the stages of a search have in common."""

    estimator: Any
    space: Space
    scoring: Scoring
    runner: Runner


class Stage:
    """Scores cells on the first few of its splits, and the best of them on more.

    Attributes
    ----------
    records
        By cell and then by the split's number.
    price
        The share of its loss that a cell is charged per doubling of C. Scores are nearly level
        along a ridge that leads to very slow fits, and noise alone would carry a search there.
    """

    def __init__(self, problem: Problem, splits: Sequence[Split], is_priced: bool) -> None:
        self.price = PRICE_OF_C * is_priced
        self.problem, self.space, self.splits = problem, problem.space, splits
        self.records: dict[Cell, dict[int, Record]] = defaultdict(dict)
        self._n_first = self._splits_for(FIRST_TEST_ROWS)
        self._preprocessing: dict[Hashable, Preprocessing] = {}

    def scan(self, cells: Sequence[Cell]) -> None:
        """Score each path of C among the cells until it turns down, on most of the first splits."""
        self._score(cells, self._n_first, stops_early=True)
        self.score(cell for cell in cells if 2 * len(self.records.get(cell, ())) > self._n_first)

    def score(self, cells: Iterable[Cell]) -> None:
        """Score the cells on the first splits."""
        self._score(sorted(set(cells)), self._n_first)

    def race(self, n_cells: int) -> None:
        """Give the best cells twice as many splits at a time, as fewer and fewer remain."""
        n_splits, cells = self._n_first, self.ranking()[:n_cells]
        while cells and n_splits < (most := self._splits_for(MOST_TEST_ROWS)):
            cells = self._not_clearly_behind(cells, n_splits)
            if (
                len(cells) == 1 and self.price
            ):  # on a small set, the winner's other splits are cheap
                return
            n_splits = min(2 * n_splits, most)
            self._score(cells, n_splits)
            cells = [cell for cell in self.ranking() if cell in cells][: max(2, len(cells) // 2)]

    def ranking(self) -> list[Cell]:
        """The cells that have a score, best first. Ties go to the middle of the grid."""
        means = {cell: mean for cell in self.records if not np.isnan(mean := self.mean(cell))}
        price = self.price * _loss(max(means.values(), default=0))

        def order(cell: Cell) -> tuple[Any, ...]:
            merit = means[cell] - price * self.space.doublings_of_C(cell)
            return -len(self.records[cell]), -merit, self.space.eccentricity(cell), cell

        return sorted(means, key=order)

    def is_better(self, cell: Cell, other: Cell) -> bool:
        """Whether a cell is ahead of another by enough to search further."""
        return self.mean(cell) > self.mean(other) + self.price * _loss(self.mean(other))

    def mean(self, cell: Cell) -> float:
        """The cell's mean score so far; NaN if any fit failed."""
        records, metric = self.records[cell], self.problem.scoring.metric
        return sum(records[number].score(metric) for number in sorted(records)) / len(records)

    def _splits_for(self, n_test_rows: int) -> int:
        totals = np.cumsum([len(split.test) for split in self.splits])
        return min(len(self.splits), int(np.searchsorted(totals, n_test_rows)) + 1)

    def _not_clearly_behind(self, cells: list[Cell], n_splits: int) -> list[Cell]:
        """Those that a paired t-test cannot tell from the best, with the variance pooled."""
        metric, splits = self.problem.scoring.metric, self.splits[:n_splits]
        cells = [cell for cell in cells if len(self.records[cell]) >= n_splits] or cells[:1]
        if len(cells) < 2:
            return cells
        scores = np.array(
            [[self.records[c][s.number].score(metric) for s in splits] for c in cells]
        )
        with np.errstate(all="ignore"):
            means = scores.mean(axis=1)
            if freedom := (len(cells) - 1) * (n_splits - 1):
                residuals = scores - means[:, None] - scores.mean(axis=0) + means.mean()
                error = np.sqrt(2 * np.sum(residuals**2) / freedom / n_splits)
                margin = stdtrit(freedom, CONFIDENCE) * error
            else:  # one split shows no variance
                margin = _standard_error(means.max(), len(splits[0].test))
            is_behind = means.max() - means > margin
        return [cell for cell, behind in zip(cells, is_behind, strict=True) if not behind]

    def _score(self, cells: Sequence[Cell], n_splits: int, stops_early: bool = False) -> None:
        """Run the fits that these cells still lack on the first `n_splits` splits."""
        scoring, runner = self.problem.scoring, self.problem.runner
        has_turned = partial(_has_turned, scoring.metric) if stops_early else None

        @cache
        def groups(due: tuple[int, ...]) -> list[CandidateGroup]:
            return plan(self.problem.estimator, {k: self.space.parameters(cells[k]) for k in due})

        tasks = []
        for split in self.splits[:n_splits]:
            due = (k for k, c in enumerate(cells) if split.number not in self.records.get(c, ()))
            for group in groups(tuple(due)):
                firsts = [path.candidates[0] for path in group.paths]
                starts = {k: start for k in firsts if (start := self._start(cells[k], split))}
                known = self._preprocessing.get((group.key, split.number))
                tasks.append(
                    Task(group, split, group.paths, scoring, known, False, starts, has_turned)
                )
        if not tasks:
            return
        tasks = runner.preprocessed(tasks)
        self._preprocessing = {  # the next round, usually on the same splits, gets it for nothing
            (task.group.key, task.split.number): replace(task.preprocessing, seconds=0)
            for task in tasks
            if isinstance(task.preprocessing, Preprocessing)
        }
        for record in runner.run(tasks):
            self.records[cells[record.candidate]][record.split] = record

    def _start(self, cell: Cell, split: Split) -> WarmStart | None:
        """The solution of the nearest cell on this split. One on the same path of C is nearest."""
        solutions = {
            (distance, other): records[split.number].solution
            for other, records in self.records.items()
            if split.number in records and (distance := self.space.distance(cell, other))
        }
        return solutions[min(solutions)] if solutions else None


def _loss(score: float) -> float:
    """The distance from a perfect score, which in scikit-learn is 1, or 0 for negated errors."""
    return 0.0 if not -np.inf < score <= 1 else 1 - score if score > 0 else -score


def _standard_error(score: float, n_rows: int) -> float:
    """Roughly, that of the difference between two close candidates' scores on the same rows."""
    if 0 < score <= 1:
        return float(np.sqrt(DISAGREEMENT * (1 - score) / n_rows))
    return abs(score) / float(np.sqrt(n_rows))


def _has_turned(metric: str | None, records: Sequence[Record]) -> bool:
    """Whether a path's last scores are all below an earlier one."""
    scores = [record.score(metric) for record in records]
    return any(all(score < peak for score in scores[-PATIENCE:]) for peak in scores[:-PATIENCE])
