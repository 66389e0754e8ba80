"""Cut a search into units of work. The results do not depend on how it is cut."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, Protocol, Self, TypeAlias

from .._solvers.dual.problem import Progress
from ._fold import EarlierSteps, Fold, Split, SplitData
from ._judge import Judge
from ._plan import Setting, Walk
from ._results import Record
from ._scoring import Scoring
from ._walk import Walker

Job: TypeAlias = Callable[[Any, Any], Any]  # of X and y


class Watcher(Progress, Protocol):
    """Follows the tasks that run in the caller's process, and may stop them by raising."""

    def on_record(self) -> None:
        """A candidate is done on one fold."""


@dataclass(frozen=True)
class Task:
    """Some walks of one setting, on one split. It holds no part of X or y if it can help it."""

    setting: Setting
    split: Split
    walks: Sequence[Walk]
    scoring: Scoring
    scores_train: bool
    earlier: EarlierSteps | str | None = None  # if fitted ahead; a traceback if that failed
    n_threads: int | None = None
    watcher: Watcher | None = None

    def run(self, X: Any, y: Any) -> list[Record]:
        """Fit and score every candidate."""
        data = SplitData(X, y, self.split)
        earlier = self.earlier or self._fit_earlier_steps(data)
        if isinstance(earlier, str):
            candidates = [index for walk in self.walks for index in walk.candidates]
            return [
                self._report(Record(index, self.split.number, fit_error=earlier), 0)
                for index in candidates
            ]
        n_candidates = self.setting.n_candidates
        fold = Fold(data, earlier)
        judge = Judge(fold, self.scoring, self.scores_train)
        walker = Walker(fold, judge, n_candidates, self.n_threads, self.watcher)
        seconds = earlier.seconds / n_candidates if earlier else 0
        return [self._report(each, seconds) for walk in self.walks for each in walker.take(walk)]

    def fit_ahead(self, X: Any, y: Any) -> EarlierSteps | str | None:
        """Fit the earlier steps alone, for all the pieces of this task."""
        data = SplitData(X, y, self.split)
        earlier = self._fit_earlier_steps(data)
        if isinstance(earlier, EarlierSteps) and not self.watcher:  # only local tasks are watched
            return earlier.lightened(data)
        return earlier

    def pieces(self, most: int) -> list[Self]:
        """Deal the walks out, keeping together those on one kernel while there are enough."""
        hands = [list(walks) for _, walks in groupby(self.walks, lambda walk: walk.kernel)]
        if len(hands) < most:
            hands = [[walk] for walk in self.walks]
        return [
            replace(self, walks=[walk for hand in hands[first::most] for walk in hand])
            for first in range(min(most, len(hands)))
        ]

    def _fit_earlier_steps(self, data: SplitData) -> EarlierSteps | str | None:
        if not self.setting.has_earlier_steps:
            return None
        try:
            return EarlierSteps.fit(self.setting, data)
        except Exception as error:
            return self.scoring.failure(error)

    def _report(self, record: Record, shared_seconds: float) -> Record:
        if self.watcher:
            self.watcher.on_record()
        return replace(record, fit_time=record.fit_time + shared_seconds)


def spread(
    tasks: Sequence[Task], n_workers: int, run_each: Callable[[Sequence[Job]], Iterable[Any]]
) -> list[Task]:
    """Cut the last round of tasks into pieces, so that all the workers finish together.

    Each piece computes its own distances, so the others are left whole.
    """
    whole, last_round = tasks[:-n_workers], tasks[-n_workers:]
    # Walks differ in cost, so there are more pieces than workers, unless there is just one.
    cut = [task.pieces(2 * n_workers - 1) for task in last_round]
    sharing = [each for each in cut if len(each) > 1 and each[0].setting.has_earlier_steps]
    fitted = run_each([pieces[0].fit_ahead for pieces in sharing]) if sharing else []
    for pieces, earlier in zip(sharing, fitted, strict=True):
        pieces[:] = [replace(piece, earlier=earlier) for piece in pieces]
    return [*whole, *(piece for pieces in cut for piece in pieces)]
