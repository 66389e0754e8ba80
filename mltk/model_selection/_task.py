"""The unit of work of a search: fit and score some candidates on one split."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..svm import convergence_log
from ._data import Split, SplitData
from ._path import fit_alone, fit_path
from ._pipelines import EarlierSteps
from ._plan import CandidateGroup, CPath, with_parameters
from ._report import Record
from ._score import Scoring, SplitScorer


@dataclass(frozen=True)
class SplitTask:
    """Some paths of one group of candidates, on one split.

    Attributes
    ----------
    steps
        The pipeline's earlier steps, if they are already fitted on this split.
    is_past_peak
        Given the records of a path so far, whether to leave out the rest.
    """

    group: CandidateGroup
    split: Split
    paths: Sequence[CPath]
    scoring: Scoring
    steps: EarlierSteps | None = None
    is_past_peak: Callable[[Sequence[Record]], bool] | None = None

    def run(self, X: Any, y: Any) -> Iterator[Record]:
        """Fit and score every candidate."""
        data = SplitData(X, y, self.split, self.group, self.steps)
        scorer, known_errors = SplitScorer(data, self.scoring), set[str]()
        for path in self.paths:
            records = []
            for C, record in zip(path.Cs, self._records(path, data, scorer), strict=True):
                if not known_errors.issuperset(record.errors):
                    self._refuse_own_failure(record, path.estimator_with(C), data, scorer)
                    known_errors.update(record.errors)
                records.append(record)
                yield record
                if self.is_past_peak and self.is_past_peak(records):
                    break

    def fit_steps(self, is_remote: bool, X: Any, y: Any) -> Iterator[EarlierSteps]:
        """Fit only the earlier steps, for several tasks. If they fail, `run` reports that."""
        data = SplitData(X, y, self.split, self.group)
        with suppress(Exception):
            data.fit_steps()
        if data.steps:
            yield data.portable(data.steps) if is_remote else data.steps

    def pieces(self, most: int) -> list[Self]:
        """The task, cut into smaller ones."""
        firsts = range(min(most, len(self.paths)))
        return [replace(self, paths=self.paths[first::most]) for first in firsts]

    def _records(self, path: CPath, data: SplitData, scorer: SplitScorer) -> Iterator[Record]:
        """Yield each candidate's record. After a failure, the path starts again at the next C."""
        fits = None
        for position, candidate in enumerate(path.candidates):
            record, start = Record(candidate, self.split.number), time.perf_counter()
            try:
                data.fit_steps()
                start = time.perf_counter()
                fits = fits or fit_path(path.tail(position), *data.training_arguments())
                fitted = next(fits)
            except Exception as error:
                record.fit_error, fits = self.scoring.failure(error), None
            shared = data.steps.seconds / self.group.n_candidates if data.steps else 0
            record.fit_time = time.perf_counter() - start + shared
            if not record.fit_error:
                record.unconverged = fitted.unconverged
                scorer.score(record, fitted.estimator)
            yield record

    def _refuse_own_failure(
        self, record: Record, last: Any, data: SplitData, scorer: SplitScorer
    ) -> None:
        """Raise unless the candidate also fails without any shared work, as in `GridSearchCV`.

        `error_score` is for bad candidates. It would turn a fault of the search into a bad model.
        """
        name = self.group.last_name
        if not name and not type(last).__module__.startswith("mltk."):
            return  # nothing was shared
        whole = with_parameters(self.group.estimator, {name: last}) if name else last
        try:
            with convergence_log():
                fit_alone(whole, *data.raw_training_arguments())
            n_errors = sum(len(scorer.of_whole(whole, part).errors) for part in scorer.parts)
        except Exception:
            return
        if n_errors < (np.inf if record.fit_error else len(record.errors)):
            raise RuntimeError(
                f"The search failed on {whole!r}, which works when it is fitted and scored alone. "
                f"Unless it fails at random, this is a fault in mltk.\n\n{record.errors[0]}"
            )
