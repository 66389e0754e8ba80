"""Turn the records of all fits into scikit-learn's `cv_results_` and warnings."""

import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.stats import rankdata
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning

from .._solvers import Floats, Indices
from ._plan import Parameters

MOST_NAMED = 3  # A warning names at most this many candidates.
STACK_LEVEL = 3  # Warnings point at the caller of `fit`.


@dataclass
class Scores:
    """A candidate's scores on one set of rows."""

    values: float | dict[str, float | None] | None = None  # None stands for a failure
    errors: list[str] = field(default_factory=list)


@dataclass
class Record:
    """How one candidate did on one split."""

    candidate: int
    split: int
    fit_time: float = 0.0
    score_time: float = 0.0
    test: Scores = field(default_factory=Scores)
    train: Scores = field(default_factory=Scores)
    fit_error: str | None = None
    unconverged: str | None = None  # the reason why the fit has no certificate

    @property
    def errors(self) -> list[str]:
        """The tracebacks of the fit or the scorers."""
        return [self.fit_error] if self.fit_error else self.test.errors + self.train.errors

    def score(self, metric: Any) -> float:
        """The test score by this metric, or else by the first; NaN after a failure."""
        value = self.test.values
        if isinstance(value, dict):
            value = value[metric] if metric in list(value) else next(iter(value.values()))
        return np.nan if value is None else value


@dataclass(frozen=True)
class Trials:
    """All that a search has scored.

    Attributes
    ----------
    stages, n_rows
        Per candidate, the last stage that it reached, and the number of rows that it was trained
        on there. Its records are those of that stage. A grid that is complete has neither.
    """

    candidates: Sequence[Parameters]
    records: Sequence[Record]
    stages: Sequence[int] | None = None
    n_rows: Sequence[int] | None = None


def metric_names(records: Sequence[Record]) -> list[str] | None:
    """The names of the metrics, if the scorer gave several."""
    values = (record.test.values for record in records)
    return next((list(each) for each in values if isinstance(each, dict)), None)


def tabulate(
    trials: Trials,
    n_splits: int,
    names: Sequence[str] | None,
    parts: Sequence[str],
    error_score: Any,
) -> dict[str, Any]:
    """The `cv_results_`. A split on which a candidate was not tried is NaN, and is in no mean."""
    results: dict[str, Any] = {}
    candidates, records = trials.candidates, trials.records
    cells = [record.candidate for record in records], [record.split for record in records]
    is_tried = np.zeros((len(candidates), n_splits), dtype=bool)
    is_tried[cells] = True
    n_folds = is_tried.sum(axis=1)
    effort = n_folds + n_splits * np.asarray(trials.stages or 0)

    def add(key: str, values: ArrayLike, by_split: bool = False) -> None:
        table = np.full(is_tried.shape, np.nan)
        table[cells] = values
        if by_split:
            results.update({f"split{k}_{key}": column for k, column in enumerate(table.T)})
        with np.errstate(invalid="ignore"):
            results[f"mean_{key}"] = table.mean(axis=1, where=is_tried)
            results[f"std_{key}"] = table.std(axis=1, where=is_tried)

    def value_of(scores: Scores, name: str) -> Any:
        value = scores.values[name] if isinstance(scores.values, dict) else scores.values
        failed = np.nan if error_score == "raise" else error_score  # a fit on a sample never raises
        return failed if value is None else value

    add("fit_time", [record.fit_time for record in records])
    add("score_time", [record.score_time for record in records])
    for name in dict.fromkeys(name for candidate in candidates for name in candidate):
        results[f"param_{name}"] = _parameter_column(name, candidates)
    results["params"] = list(candidates)
    if trials.n_rows is not None:
        results.update(n_rows=np.array(trials.n_rows), n_folds=n_folds)
    for name in names or ["score"]:
        for part in parts:
            add(f"{part}_{name}", [value_of(getattr(each, part), name) for each in records], True)
            if part == "test":
                results[f"rank_test_{name}"] = _ranks(results[f"mean_test_{name}"], effort)
    return results


def _ranks(means: Floats, effort: Indices) -> NDArray[np.int32]:
    """Candidates tried on more rows or folds rank first, and those without a mean last."""
    by_mean = rankdata(np.where(np.isnan(means), np.inf, -means), method="min")
    keys = by_mean - len(means) * np.where(np.isnan(means), 0, effort)
    return np.asarray(rankdata(keys, method="min"), dtype=np.int32)


def _parameter_column(name: str, candidates: Sequence[Parameters]) -> np.ma.MaskedArray[Any, Any]:
    """A parameter's column: masked for the candidates without it, and numeric if possible."""
    values = {index: each[name] for index, each in enumerate(candidates) if name in each}
    is_numeric = all(
        isinstance(value, int | float | np.number | np.bool_) for value in values.values()
    )
    dtype = np.array(list(values.values())).dtype if is_numeric else object
    column = np.ma.MaskedArray(np.empty(len(candidates), dtype), mask=True)
    for index, value in values.items():
        column[index] = value
    return column


def report_failures(
    records: Sequence[Record], results: dict[str, Any], metrics: Sequence[str], error_score: Any
) -> None:
    """Raise if none of these metrics can tell a best candidate. Warn once of any other failure."""
    hint = "To debug, set error_score='raise'."
    fits = [record.fit_error for record in records if record.fit_error]
    scores = [error for record in records if not record.fit_error for error in record.errors]
    if len(fits) == len(records):
        raise ValueError(f"All the {len(records)} fits failed. {hint}{_count(fits, 'fits')}")
    if not any(
        np.isfinite(results[f"mean_test_{name}"]).any()
        and np.isfinite([record.score(name) for record in records]).any()
        for name in metrics
    ):
        causes = _count(fits, "fits") + _count(scores, "scores")
        raise ValueError(
            "No candidate has a finite mean score, so there is no best one. "
            + (hint + causes if causes else "The score is undefined or infinite on some split.")
        )
    if fits:
        warnings.warn(
            f"{len(fits)} fits failed out of a total of {len(records)}, and score "
            f"{error_score}. {hint}{_count(fits, 'fits')}",
            FitFailedWarning,
            stacklevel=STACK_LEVEL,
        )
    if scores:
        message = f"Scoring failed, and gives {error_score}. {hint}{_count(scores, 'scores')}"
        warnings.warn(message, stacklevel=STACK_LEVEL)
    for key, means in results.items():
        if key.startswith(("mean_test_", "mean_train_")) and not np.isfinite(means).all():
            message = f"One or more of the {key.split('_')[1]} scores are non-finite: {means}"
            warnings.warn(message, stacklevel=STACK_LEVEL)


def _count(errors: Iterable[str], noun: str) -> str:
    return "".join(f"\n\n{n} {noun} failed with:\n{error}" for error, n in Counter(errors).items())


def report_unconverged(
    records: Sequence[Record], candidates: Sequence[Parameters], refit_converged: bool
) -> None:
    """One warning for all the fits that ended without a certificate."""
    by_cause: dict[str, dict[int, None]] = {}
    for record in records:
        if record.unconverged:
            by_cause.setdefault(record.unconverged, {})[record.candidate] = None
    sentences = []
    for cause, indices in by_cause.items():
        named = [str(candidates[index]) for index in list(indices)[:MOST_NAMED]]
        more = f" and {len(indices) - len(named)} more" if len(indices) > len(named) else ""
        sentences.append(f"For {', '.join(named)}{more}, {cause}.")
    if by_cause:
        n_failed = len(set().union(*by_cause.values()))
        summary = f"{n_failed} of {len(candidates)} candidates did not converge on every split."
        sentences.insert(0, summary)
    if not refit_converged:
        sentences.append("The refit of the best candidate did not converge.")
    if sentences:
        warnings.warn("\n".join(sentences), ConvergenceWarning, stacklevel=STACK_LEVEL)
