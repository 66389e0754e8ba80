"""Train one kernel SVM along a path of C, and predict from each fit without building it."""

from collections.abc import Iterator, Sequence
from copy import copy, deepcopy
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import Any

from sklearn.utils import check_random_state

from .._solvers import (
    Fit,
    Fold,
    Gram,
    KernelFunction,
    Matrix,
    PathValues,
    Usage,
    WarmStart,
    calibrate,
    count_rows,
    cross_validate,
    decision_values,
)
from ..svm import (
    CALIBRATED_FITS,
    check_new_rows,
    check_training,
    fitted_copy,
    function_for,
    options_for,
    task_for,
    wants_probabilities,
)
from ._distance_cache import StoredKernels
from ._score import Predictions

LEAST_ENTRY_WORK = 250  # multiply-adds per kernel value, from which storing the values is faster
WARM_FIT = 0.5  # roughly, its cost beside a cold one
MATRIX_SHARE = 0.875  # of cache_size; the solver's blocks get the rest
MOST_DECISION_VALUES = 1 << 21  # beyond this, the fitted SVM predicts in batches
LEAST_PATH_WORK = 4e6  # multiply-adds of a prediction, from which updating the last one is faster


class PathTrainer:
    """Trains one SVM on one training set, for rising values of C."""

    def __init__(self, svm: Any, X: Any, y: Any, sample_weight: Any) -> None:
        self.svm, self.data = svm, check_training(svm, X, y, sample_weight)
        self.task, self.options = task_for(svm, self.data), options_for(svm)
        self.function = function_for(svm, self.data)
        self._rows: list[Matrix] = []
        self._values: dict[int, PathValues] = {}

    def watch(self, row_sets: Sequence[Any]) -> None:
        """Name the rows that `last_step` will be scored on."""
        checker = copy(self.svm)
        vars(checker).update(self.data.features)
        if len(self.task.pairs) * max(map(count_rows, row_sets)) <= MOST_DECISION_VALUES:
            self._rows = [check_new_rows(checker, X) for X in row_sets]

    def fits(
        self, Cs: Sequence[Any], init: WarmStart | None, stored: StoredKernels
    ) -> Iterator[Fit]:
        """Yield a fit per C. [None] stands for the SVM as it is."""
        gram = self._from_storage(stored) or self._computed(len(Cs), stored.cache_share)
        init = init if self.options.max_steps < 0 else None  # it would change where a fit stops
        # Each split has rows of its own, after preprocessing, so it is a batch of one fold.
        fold = Fold(gram, self.task, lambda fit: fit, init=init)
        fits = cross_validate([fold], self.options, Cs if Cs[0] else None)
        for C, [fit] in zip(Cs, fits, strict=True):
            if wants_probabilities(self.svm):
                rng = check_random_state(deepcopy(self.svm.random_state))  # as in a clone
                task = replace(self.task, C=C or self.task.C)
                yield calibrate(gram, task, fit, self.options, rng)
            else:
                yield fit

    def _from_storage(self, stored: StoredKernels) -> Gram | None:
        """Kernel values from the split's distances, if that is faster and fits in the cache."""
        function, X, cache_bytes = self.function, self.data.X, self.options.cache_bytes
        if function.name == "linear" or function.definition.measure not in ("product", "distance"):
            return None
        # The measures, and beside them first the centred rows and later one kernel's values.
        n_bytes = 8 * sum(map(count_rows, [X, *self._rows])) * (X.shape[0] + max(X.shape))
        if (
            n_bytes > MATRIX_SHARE * stored.cache_share * cache_bytes
            or X.shape[1] < LEAST_ENTRY_WORK / 2  # cheaper to check than `entry_work`
            or self._own_gram.entry_work < LEAST_ENTRY_WORK
            or not (matrices := stored.matrices(function, X, self._rows))
        ):
            return None
        self._rows, self.options = (
            matrices[1:],
            replace(self.options, cache_bytes=cache_bytes - n_bytes),
        )
        return KernelFunction("precomputed").gram(matrices[0])

    def _computed(self, n_fits: int, cache_share: float) -> Gram:
        """The SVM's own kernel, stored whole where that pays for this many fits."""
        options, n_classes = self.options, self.task.n_classes
        worth = 1 + WARM_FIT * (n_fits - 1)
        if wants_probabilities(self.svm):
            worth += (CALIBRATED_FITS - 1) * n_fits
        usage = Usage(cache_share * options.cache_bytes, options.n_threads, n_classes, worth)
        return self.function.gram(self.data.X, usage)

    @cached_property
    def _own_gram(self) -> Gram:
        return self.function.gram(self.data.X)

    def estimator(self, fit: Fit, C: float | None) -> Any:
        """The fitted SVM."""
        svm = copy(self.svm)
        if fit.gram.function != self.function:  # trained on stored values
            model = replace(fit.bare_model, function=self.function)
            fit = replace(fit, gram=self._own_gram, bare_model=model)
        if C is not None:
            svm.C = C
        return fitted_copy(svm, self.data, self.task, fit)

    def last_step(self, fit: Fit, C: float | None, part: int) -> Any:
        """What to score one of the watched sets of rows with."""
        if not self._rows:
            return self.estimator(fit, C)
        gram, rows, n_threads = fit.gram, self._rows[part], self.options.n_threads
        is_tiled = gram.function.name != "linear" and gram.function.definition.measure != "given"
        if is_tiled and count_rows(rows) * len(self.task.y) * gram.entry_work >= LEAST_PATH_WORK:
            if part not in self._values:
                self._values[part] = PathValues(gram, rows, n_threads)
            values = self._values[part].update(fit.bare_model)
        else:
            values = decision_values(fit.model, rows, n_threads)
        return Predictions(self.svm, fit.bare_model, values, cache(partial(self.estimator, fit, C)))
