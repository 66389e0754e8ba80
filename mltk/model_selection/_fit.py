"""Fit the candidates of one split: along paths of C, and from stored kernel values if faster."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from copy import copy, deepcopy
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.utils import check_random_state, gen_batches

from .._solvers import (
    Fit,
    Floats,
    Fold,
    KernelFunction,
    Matrix,
    PathValues,
    calibrate,
    centre_of,
    count_rows,
    cross_validate,
    decision_values,
    distances_or_products,
)
from ..svm import (
    check_new_rows,
    check_training,
    convergence_log,
    fitted_copy,
    function_for,
    options_for,
    task_for,
    wants_probabilities,
)
from ._data import FoldData
from ._plan import CPath, is_own_svm
from ._report import Record
from ._score import FoldScorer, Predictions, Scoring

# Storing kernel values is faster than computing them only from these sizes on.
LEAST_ENTRY_WORK = 250  # multiply-adds per kernel value
LEAST_CANDIDATES = 3
MATRIX_SHARE = 0.875  # of cache_size; the solver's blocks get the rest

# |x|^2 + |z|^2 - 2 x.z suffers cancellation. Where the result is at least this share of the terms,
# a kernel value errs by at most a few hundred roundings. Nearer pairs are computed directly.
NEAR = 1e-3
MOST_NEAR_PAIRS = 0.02  # beyond this share, computing them costs more than storing saves
NEGLIGIBLE = 1e-30  # smaller kernel values make subnormal products, which are slow
BATCH_VALUES = 1 << 16

MOST_DECISION_VALUES = 1 << 21  # beyond this, the fitted SVM predicts in batches
LEAST_PATH_WORK = 4e6  # multiply-adds of a prediction, from which updating the last one is faster

# The fitted last step to score each part with, and why it has no certificate, if it has none.
Fitted = tuple[Callable[[int], Any], str | None]


class FoldFitter:
    """Fits and scores paths of C on one split."""

    def __init__(self, data: FoldData, scoring: Scoring) -> None:
        self.data, self.scorer, self.stored = data, FoldScorer(data, scoring), StoredKernels()
        self.X, self.y, self.params = data.training_arguments()

    def records(self, path: CPath) -> Iterator[Record]:
        """Yield each candidate's record. After a failure, the path starts again at the next C."""
        is_direct = is_own_svm(path.estimator) and set(self.params) <= {"sample_weight"}
        fits_from = self._along_path if is_direct else self._one_by_one
        fits = previous = None
        for position, candidate in enumerate(path.candidates):
            record, start = Record(candidate, self.data.split.number), time.perf_counter()
            fits = fits or fits_from(path.estimator, path.Cs[position:])
            try:
                fitted = next(fits)
            except Exception as error:
                record.fit_error, fits = self.scorer.scoring.failure(error), None
            record.fit_time = time.perf_counter() - start
            if previous and not record.fit_error and fitted is previous[0]:
                record = replace(previous[1], candidate=candidate, fit_time=0.0, score_time=0.0)
            elif not record.fit_error:
                last_step_for, record.unconverged = fitted
                self.scorer.score(record, last_step_for)
                previous = fitted, record
            yield record

    def _one_by_one(self, estimator: Any, Cs: Sequence[Any]) -> Iterator[Fitted]:
        """Ordinary fits, each on a copy of the data, which the estimator might overwrite."""
        for C in Cs:
            last = clone(estimator, safe=False)
            last = last if C is None else last.set_params(C=C)
            with convergence_log() as failures:
                last.fit(
                    *deepcopy((self.X,) if self.y is None else (self.X, self.y)), **self.params
                )
            yield (
                partial(lambda fitted, part: fitted, last),
                failures[0].cause if failures else None,
            )

    def _along_path(self, svm: Any, Cs: Sequence[Any]) -> Iterator[Fitted]:
        """Warm-started fits. One that a larger C does not change is yielded again."""
        scorer, previous = self.scorer, None
        trainer = PathTrainer(svm, self.X, self.y, self.params.get("sample_weight"))
        if scorer.needs_only_predictions and Predictions.can_replace(svm):
            with suppress(Exception):  # scoring meets the same error, and reports it
                trainer.watch([self.data.transformed(part.rows) for part in scorer.parts])
        if self.data.group.n_candidates >= LEAST_CANDIDATES:
            trainer.use(self.stored)
        for C, fit in zip(Cs, trainer.fits(Cs), strict=True):
            if fit is not previous or not scorer.needs_only_predictions:
                previous, failure = fit, fit.report.failure
                fitted = partial(trainer.last_step, fit, C), failure.cause if failure else None
            yield fitted


class PathTrainer:
    """Trains one SVM on one training set, for rising values of C."""

    def __init__(self, svm: Any, X: Any, y: Any, sample_weight: Any) -> None:
        self.svm, self.data = svm, check_training(svm, X, y, sample_weight)
        self.task, self.options = task_for(svm, self.data), options_for(svm)
        self.gram = self._own_gram = function_for(svm, self.data).gram(self.data.X)
        self._rows: list[Matrix] = []
        self._values: dict[int, PathValues] = {}

    def watch(self, row_sets: Sequence[Any]) -> None:
        """Name the rows that `last_step` will be scored on."""
        checker = copy(self.svm)
        vars(checker).update(self.data.features)
        if len(self.task.pairs) * max(map(count_rows, row_sets)) <= MOST_DECISION_VALUES:
            self._rows = [check_new_rows(checker, X) for X in row_sets]

    def use(self, stored: "StoredKernels") -> None:
        """Read kernel values from storage, if that is faster and fits in the SVM's cache."""
        function, X, cache_bytes = self.gram.function, self.data.X, self.options.cache_bytes
        if function.name == "linear" or function.definition.measure not in ("product", "distance"):
            return
        # The measures, and beside them first the centred rows and later one kernel's values.
        n_bytes = 8 * sum(map(count_rows, [X, *self._rows])) * (X.shape[0] + max(X.shape))
        is_worthwhile = self.gram.entry_work >= LEAST_ENTRY_WORK
        if (
            is_worthwhile
            and n_bytes <= MATRIX_SHARE * cache_bytes
            and (matrices := stored.matrices(function, X, self._rows))
        ):
            self.gram, self._rows = KernelFunction("precomputed").gram(matrices[0]), matrices[1:]
            self.options = replace(self.options, cache_bytes=cache_bytes - n_bytes)

    def fits(self, Cs: Sequence[Any]) -> Iterator[Fit]:
        """Yield a fit per C. [None] stands for the SVM as it is."""
        fold = Fold(self.gram, self.task, lambda fit: fit)
        for C, [fit] in zip(
            Cs, cross_validate([fold], self.options, Cs if Cs[0] else None), strict=True
        ):
            if wants_probabilities(self.svm):
                rng = check_random_state(deepcopy(self.svm.random_state))  # as in a clone
                yield calibrate(
                    self.gram, replace(self.task, C=C or self.task.C), fit, self.options, rng
                )
            else:
                yield fit

    def estimator(self, fit: Fit, C: float | None) -> Any:
        """The fitted SVM."""
        model, svm = replace(fit.bare_model, function=self._own_gram.function), copy(self.svm)
        if C is not None:
            svm.C = C
        return fitted_copy(
            svm, self.data, self.task, replace(fit, gram=self._own_gram, bare_model=model)
        )

    def last_step(self, fit: Fit, C: float | None, part: int) -> Any:
        """What to score one of the watched sets of rows with."""
        if not self._rows:
            return self.estimator(fit, C)
        gram, rows, n_threads = self.gram, self._rows[part], self.options.n_threads
        is_tiled = gram.function.name != "linear" and gram.function.definition.measure != "given"
        if is_tiled and count_rows(rows) * len(self.task.y) * gram.entry_work >= LEAST_PATH_WORK:
            path = self._values.setdefault(part, PathValues(gram, rows, n_threads))
            values = path.update(fit.bare_model)
        else:
            values = decision_values(fit.model, rows, n_threads)
        return Predictions(self.svm, fit.bare_model, values, cache(partial(self.estimator, fit, C)))


class StoredKernels:
    """One split's distances or dot products, which serve every gamma, and one kernel's values."""

    def __init__(self) -> None:
        self._measured: tuple[bool, int] | None = None
        self._measures: Floats | None = None
        self._function: KernelFunction | None = None
        self._values = np.empty((0, 0))

    def matrices(
        self, function: KernelFunction, X: Matrix, others: Sequence[Matrix]
    ) -> list[Floats] | None:
        """K(X, X), then K(rows, X) for each of the others; None if storing them does not pay.

        They are overwritten by the next call.
        """
        wanted = function.definition.measure == "distance", len(others)
        if wanted != self._measured:
            self._measured, self._measures, self._function = None, None, None
            self._values = np.empty((0, 0))
            self._measures, self._measured = _measure(X, others, distances=wanted[0]), wanted
        if self._measures is None:
            return None
        if function != self._function:
            self._evaluate(function, self._measures)
        return np.split(self._values, np.cumsum([rows.shape[0] for rows in (X, *others)])[:-1])

    def _evaluate(self, function: KernelFunction, measures: Floats) -> None:
        if self._values.shape != measures.shape:
            self._values = np.empty_like(measures)
        for batch in _batches(measures):
            with np.errstate(over="ignore", under="ignore"):
                values = function.evaluate(measures[batch])
            if function.definition.measure == "distance":
                values[values < NEGLIGIBLE] = 0
            self._values[batch] = values
        self._function = function


def _measure(X: Matrix, others: Sequence[Matrix], distances: bool) -> Floats | None:
    """The squared distances, or else the products, of all the rows with those of X."""
    parts = [X, *others]
    rows = np.concatenate([part.toarray() if sp.issparse(part) else part for part in parts])
    n = X.shape[0]
    measures = np.empty((len(rows), n))
    with np.errstate(over="ignore", invalid="ignore"):
        if distances:
            rows -= centre_of(X)
        np.matmul(rows[:n], rows[:n].T, out=measures[:n])  # in this form, exactly symmetric
        np.matmul(rows[n:], rows[:n].T, out=measures[n:])
        if distances and not _turn_into_distances(measures, rows):
            return None
    return measures if np.isfinite(measures.sum()) else None


def _turn_into_distances(products: Floats, rows: Floats) -> bool:
    """Overwrite the products; give up, and return False, if too many of them cancel."""
    norms = np.einsum("ij,ij->i", rows, rows)
    n = products.shape[1]
    allowance = MOST_NEAR_PAIRS * products.size + n
    for batch in _batches(products):
        terms = norms[batch, None] + norms[:n]
        distances = products[batch]
        distances *= -2
        distances += terms
        is_near = distances <= NEAR * terms
        allowance -= np.count_nonzero(is_near)
        if allowance < 0:
            return False
        for row in np.flatnonzero(is_near.any(axis=1)):
            near = np.flatnonzero(is_near[row])
            distances[row, near] = distances_or_products(rows[batch][row, None], rows[near], True)
    return True


def _batches(matrix: Floats) -> list[slice]:
    return list(gen_batches(len(matrix), max(1, BATCH_VALUES // matrix.shape[1])))
