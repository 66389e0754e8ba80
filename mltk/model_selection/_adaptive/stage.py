"""One stage of an adaptive search: the candidates that are scored on samples of one size."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
from scipy.special import stdtrit

from .._data import Split
from .._pipelines import EarlierSteps
from .._plan import CandidateGroup, plan
from .._report import Record
from .._run import Runner
from .._score import Scoring
from .._task import SplitTask
from .space import GridCell, Space

# Folds are counted by their test rows, which decide how noisy a mean score is. These settings were
# chosen on the data of benchmarks/tuning_race.py, and checked on smaller sets.
FIRST_TEST_ROWS = 700  # Every candidate of a stage is scored on this many rows.
MOST_TEST_ROWS = 2500  # The candidates that stay in the race are scored on this many rows.
CONFIDENCE = 0.95  # The race is this sure that a dropped candidate is worse than the leader.
C_PENALTY = 0.004  # Each doubling of C must cut the loss by this share.
DISAGREEMENT = 0.25  # Two close candidates differ on this many rows per row that they get wrong.
CLEAR_ERRORS = 2  # A score is clearly below another by this many standard errors.
PLATEAU_PATHS = 3  # This many paths hardly have equal best scores by chance.
PATIENCE = 2  # A path ends after this many scores below its best.


class OutOfTime(Exception):
    """Ends the search from within a stage, once `max_time` has passed."""


class Stage:
    """Scores cells on the first few of its splits, and the best of them on more.

    Attributes
    ----------
    records
        By cell and then by the split's number.
    is_large
        Whether the data is large enough to be sampled, so that fits are worth saving. Then a larger
        C must earn its `C_PENALTY`: scores are nearly level along a ridge that leads to very slow
        fits, and noise alone would carry the search there.
    """

    def __init__(
        self,
        estimator: Any,
        space: Space,
        runner: Runner,
        scoring: Scoring,
        splits: Sequence[Split],
        is_large: bool,
    ) -> None:
        self.estimator, self.space, self.runner, self.scoring = estimator, space, runner, scoring
        self.splits, self.is_large = splits, is_large
        self.records: dict[GridCell, dict[int, Record]] = defaultdict(dict)
        self.n_first = self._splits_for(FIRST_TEST_ROWS)
        self.n_rows = max(len(split.train) for split in splits)
        self._steps: dict[Hashable, EarlierSteps] = {}
        self._numbers: dict[GridCell, int] = {}  # tasks and the progress bar know cells by number

    def score_paths(self, cells: Sequence[GridCell]) -> None:
        """Score each path of C among the cells until it turns down, on most of the first splits.

        The larger values of gamma, whose fits are the slowest, follow one by one in the same way.
        """
        space, level = self.space, 0
        while cells:
            due = [cell for cell in cells if space.gamma_level(cell) <= level]
            self._score(due, self.n_first, stops_early=True)
            self.score(cell for cell in due if 2 * len(self.records.get(cell, ())) > self.n_first)
            ended = self._families_past_their_peak(level)
            cells = [
                c for c in cells if space.gamma_level(c) > level and space.family(c) not in ended
            ]
            level += 1

    def score(self, cells: Iterable[GridCell]) -> None:
        """Score the cells on the first splits."""
        self._score(sorted(set(cells)), self.n_first)

    def race(self, n_cells: int, least_splits: int) -> None:
        """Give the best cells twice as many splits at a time, as fewer and fewer remain."""
        n_splits, cells = self.n_first, self.ranking()[:n_cells]
        most = max(self._splits_for(MOST_TEST_ROWS), min(least_splits, len(self.splits)))
        while cells and n_splits < most:
            cells = self._not_clearly_behind(cells, n_splits)
            if len(cells) == 1 and self.is_large:  # more splits cannot change the winner
                return
            n_splits = min(2 * n_splits, most)
            self._score(cells, n_splits)
            cells = [cell for cell in self.ranking() if cell in cells][: max(2, len(cells) // 2)]

    def challenge(self, cell: GridCell) -> None:
        """Give a cell all the winner's splits, if it beats the winner on those that it has."""
        if cell in (ranking := self.ranking()):
            winner = self.records[max(ranking, key=lambda c: (len(self.records[c]), self.mean(c)))]
            scores = [winner[number].score(self.scoring.metric) for number in self.records[cell]]
            if self.mean(cell) > np.mean(scores):
                self._score([cell], len(winner))

    def ranking(self) -> list[GridCell]:
        """The cells that have a score, best first. Ties go to the middle of the grid."""
        means = {cell: mean for cell in self.records if not np.isnan(mean := self.mean(cell))}
        penalty = self.is_large * C_PENALTY * self._loss(max(means.values(), default=0))

        def order(cell: GridCell) -> tuple[Any, ...]:
            merit = means[cell] - penalty * self.space.log2_C(cell)
            if self.is_large and cell in self.space.untuned:  # a lucky lead would divert the climb
                merit -= self._standard_error(means[cell])
            return -len(self.records[cell]), -merit, self.space.distance_from_centre(cell), cell

        return sorted(means, key=order)

    def is_better(self, cell: GridCell, other: GridCell, n_errors: float = 0) -> bool:
        """Whether a cell is ahead by enough to search further. On small data, any gain is.

        On large data the gain must exceed `n_errors` standard errors, and one `C_PENALTY`.
        """
        score = self.mean(other)
        margin = max(C_PENALTY * self._loss(score), n_errors * self._standard_error(score))
        return self.mean(cell) > score + (margin if self.is_large else 0)

    def is_level(self, cell: GridCell, leader: GridCell, loss_share: float) -> bool:
        """Whether a cell converged and scores about as well as a leader that can still improve."""
        best, records = self.mean(leader), self.records[cell].values()
        margin = loss_share * self._loss(best) + CLEAR_ERRORS * self._standard_error(best)
        has_converged = not any(record.unconverged for record in records)
        return has_converged and best != self._perfect(best) and self.mean(cell) >= best - margin

    def plateau(self) -> set[GridCell]:
        """The best cells, if they have learnt nothing: they tie across paths, down to the least C.

        With uneven classes and few rows, always answering the commonest class is hard to beat.
        """
        if not (ranking := self.ranking()):
            return set()
        score, log_C = self.mean(ranking[0]), self.space.log2_C
        tied = {cell for cell in ranking if self.mean(cell) == score}
        is_wide = len(set(map(self.space.path, tied))) >= PLATEAU_PATHS and self._loss(score) > 0
        return tied if is_wide and min(map(log_C, tied)) == min(map(log_C, ranking)) else set()

    def mean(self, cell: GridCell) -> float:
        """The cell's mean score so far; NaN if any fit failed."""
        records, metric = self.records[cell], self.scoring.metric
        return sum(records[number].score(metric) for number in sorted(records)) / len(records)

    def _families_past_their_peak(self, level: int) -> set[Hashable]:
        """The families whose best score is clearly above their smoothest cell's and this level's.

        A family that has learnt nothing yet goes on, as fine structure needs a large gamma.
        """
        families, ended = defaultdict(list), set()
        for cell in self.ranking():
            families[self.space.family(cell)].append(cell)
        for family, cells in families.items():
            best = self.mean(cells[0])
            bar = best - CLEAR_ERRORS * self._standard_error(best)
            smoothest = min(cells, key=lambda c: (self.space.gamma_level(c), self.space.log2_C(c)))
            at_level = [cell for cell in cells if self.space.gamma_level(cell) == level]
            if at_level and max(self.mean(at_level[0]), self.mean(smoothest)) < bar:
                ended.add(family)
        return ended

    def _standard_error(self, score: float) -> float:
        """The rough standard error of the gap between two close scores on the first splits."""
        n_rows = max(1, sum(len(split.test) for split in self.splits[: self.n_first]))
        is_error_rate = score <= self._perfect(score) == 1
        return math.sqrt((DISAGREEMENT * (1 - score) if is_error_rate else score * score) / n_rows)

    def _loss(self, score: float) -> float:
        """The distance from a perfect score; zero for a score on some other scale."""
        return max(0.0, self._perfect(score) - score) if math.isfinite(score) else 0.0

    def _perfect(self, score: float) -> float:
        """The scorer's best value. A user's function with negative values is taken for an error."""
        perfect = self.scoring.perfect_score
        return float(score > 0) if perfect is None else perfect

    def _splits_for(self, n_test_rows: int) -> int:
        totals = np.cumsum([len(split.test) for split in self.splits])
        return min(len(self.splits), int(np.searchsorted(totals, n_test_rows)) + 1)

    def _not_clearly_behind(self, cells: list[GridCell], n_splits: int) -> list[GridCell]:
        """The cells that a paired t-test cannot tell from the best, with the variance pooled."""
        metric, splits = self.scoring.metric, self.splits[:n_splits]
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
                margin = self._standard_error(means.max())
            is_behind = means.max() - means > margin
        return [cell for cell, behind in zip(cells, is_behind, strict=True) if not behind]

    def _score(self, cells: Sequence[GridCell], n_splits: int, stops_early: bool = False) -> None:
        """Run the fits that these cells still lack on the first `n_splits` splits."""
        scoring, runner = self.scoring, self.runner
        is_past_peak = partial(_is_past_peak, scoring.metric) if stops_early else None

        numbered = {self._numbers.setdefault(cell, len(self._numbers)): cell for cell in cells}

        @cache
        def groups(due: tuple[int, ...]) -> list[CandidateGroup]:
            candidates = {k: self.space.parameters(numbered[k]) for k in due}
            return plan(self.estimator, candidates)

        tasks = []
        for split in self.splits[:n_splits]:
            due = (k for k, c in numbered.items() if split.number not in self.records.get(c, ()))
            for group in groups(tuple(due)):
                steps = self._steps.get((group.key, split.number))
                tasks.append(SplitTask(group, split, group.paths, scoring, steps, is_past_peak))
        if not tasks:
            return
        tasks = runner.with_steps(tasks)
        self._steps = {  # the next round, usually on the same splits, reuses them
            (task.group.key, task.split.number): replace(task.steps, seconds=0)
            for task in tasks
            if task.steps
        }
        records = runner.run(tasks)
        if runner.is_late:
            # Part of a round would favour whichever cells came first. It counts only if the stage
            # has nothing else, and then on a single split.
            records = [] if self.records else [r for r in records if r.split == records[0].split]
        for record in records:
            self.records[numbered[record.candidate]][record.split] = record
        if runner.is_late:
            raise OutOfTime


def _is_past_peak(metric: str | None, records: Sequence[Record]) -> bool:
    """Whether a path's last scores are all below an earlier one."""
    scores = [record.score(metric) for record in records]
    return any(all(score < peak for score in scores[-PATIENCE:]) for peak in scores[:-PATIENCE])
