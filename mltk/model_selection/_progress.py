"""The progress bar of a search."""

import math
import time
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Self

from ..svm import ProgressBar
from ._report import Record

FORMAT = "SVMSearchCV: {percentage:3.0f}%|{bar}| {desc} [{elapsed}<{remaining}]"
ALMOST_DONE = 0.99  # a larger share would be rounded to 100%


class SearchProgress:
    """Shows the share of the work that is done, with the stage, its rows and its best score.

    A fit counts as the square of its rows. Where the number of fits is only an estimate, the bar
    slows down near the end of the stage's share, so it never has to move back.
    """

    def __init__(self, verbose: bool, metric: Any, max_time: float | None) -> None:
        self._metric, self._max_time, self._start = metric, max_time or math.inf, time.monotonic()
        self._bar = ProgressBar(
            total=1, bar_format=FORMAT, miniters=0, smoothing=0, disable=not verbose
        )
        self._scores: dict[int, list[float]] = defaultdict(list)
        self._stage = self._n_fits = self._n_stage_fits = 0
        self._best, self._label = -math.inf, ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type | None, *_: object) -> None:
        if error is None:
            self._bar.n = 1
            self._describe(self._n_fits)
        self._bar.close()

    def expect(self, stages: Sequence[tuple[int, int]], is_exact: bool) -> None:
        """Give the training rows and the number of fits of each stage."""
        self._stages, self._is_exact = stages, is_exact
        costs = [n_fits * max(1, n_rows) ** 2 for n_rows, n_fits in stages]
        total = sum(costs) + max(1, stages[-1][0]) ** 2  # with the refit
        self._shares = [cost / total for cost in costs]

    def start_stage(self, stage: int) -> None:
        """Begin a stage. Its scores replace those of the one before."""
        self._stage, self._n_stage_fits = stage, 0
        self._label = f"stage {stage + 1} of {len(self._stages)}, {self._stages[stage][0]:,} rows"
        self._scores.clear()
        self._describe()
        self._bar.refresh()

    def start_refit(self, n_rows: int, best_score: float | None) -> None:
        """Show that the best candidate is being fitted on all the rows."""
        self._label = f"refit, {n_rows:,} rows"
        self._best = self._best if best_score is None else best_score
        self._describe()
        self._bar.refresh()

    def count(self, record: Record) -> None:
        """Note a finished fit. Any thread may call this."""
        if self._bar.disable:
            return
        with self._bar.get_lock():
            self._n_fits, self._n_stage_fits = self._n_fits + 1, self._n_stage_fits + 1
            self._scores[record.candidate].append(record.score(self._metric))
            # A candidate with few folds may only have been lucky.
            least = max(map(len, self._scores.values())) / 2
            means = (sum(each) / len(each) for each in self._scores.values() if len(each) >= least)
            self._best = max(filter(math.isfinite, means), default=self._best)
            part = self._n_stage_fits / self._stages[self._stage][1]
            part = part if self._is_exact else math.tanh(part)
            done = sum(self._shares[: self._stage]) + part * self._shares[self._stage]
            spent = min(1, (time.monotonic() - self._start) / self._max_time) * sum(self._shares)
            self._describe()
            self._bar.update(max(0, min(max(done, spent), ALMOST_DONE) - self._bar.n))

    def _describe(self, total: int | None = None) -> None:
        total = total or (self._stages[0][1] if self._is_exact else None)
        best = f", best {self._best:.4g}" if math.isfinite(self._best) else ""
        self._bar.desc = f"{self._n_fits}/{total or '?'} fits, {self._label}{best}"
