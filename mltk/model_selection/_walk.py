"""Fit and score the candidates of a walk on one fold, each starting from the one before."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import copy, deepcopy
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone

from .._solvers.arrays import Floats, Matrix
from .._solvers.dual.problem import Outcome, Progress, Solution
from .._solvers.dual.trail import LEAST_WORK, Trail
from .._solvers.kernels.functions import TrainingKernel
from ..svm import SVC, SVR, OneClassSVM
from ..svm._data import row_weights
from ..svm._kernels import KernelSource, Named, kernel_source, stored_kernel
from ..svm._parameters import check_parameters
from ..svm._reporting import CAUSE_AND_CURE
from ._fold import Fold
from ._judge import Input, Judge
from ._plan import Walk, is_own_svm, last_step
from ._predictions import Predictions
from ._results import Record
from ._shared_kernels import MATRIX_SHARE, SharedKernels, bytes_to_store, is_worth_storing


@dataclass(frozen=True)
class Ground:
    """What stays the same along a walk: the arguments of every fit, and the rows to score."""

    X: Any
    y: NDArray[Any]
    weights: Floats
    kernel: TrainingKernel
    inputs: Sequence[Input] | None = None  # in place of the fold's rows


@dataclass
class Walker:
    """Takes walks on one fold."""

    fold: Fold
    judge: Judge
    n_candidates: int  # on this fold, whoever fits them: how they are fitted depends on it
    n_threads: int | None
    observer: Progress | None
    shared: SharedKernels = field(default_factory=SharedKernels)

    def take(self, walk: Walk) -> Iterator[Record]:
        """Yield each candidate's record."""
        if is_own_svm(walk.estimator) and set(self.fold.fit_params) <= {"sample_weight"}:
            yield from self._along_C(walk)
            return
        for candidate, C in zip(walk.candidates, [None, *walk.later_C], strict=True):
            estimator = clone(walk.estimator, safe=False)
            yield self._alone(candidate, estimator if C is None else estimator.set_params(C=C))

    def _alone(self, candidate: int, estimator: BaseEstimator) -> Record:
        """An ordinary fit, for an estimator that the search cannot see into."""
        record, start = Record(candidate, self.fold.split.number), time.perf_counter()
        X, y = self.fold.training_X(estimator), self.fold.data.y(self.fold.split.train)
        try:
            X = deepcopy(X) if self.fold.earlier else X  # the estimator might overwrite it
            estimator.fit(*((X,) if y is None else (X, y)), **self.fold.fit_params)
        except Exception as error:
            record.fit_error = self.judge.scoring.failure(error)
        record.fit_time = time.perf_counter() - start
        if not record.fit_error:
            if getattr(last_step(estimator)[1], "fit_status_", 0):
                record.unconverged = "the solver stopped early. Fit one alone to see why"
            self.judge.score(record, estimator)
        return record

    def _along_C(self, walk: Walk) -> Iterator[Record]:
        X = self.fold.training_X(walk.estimator)
        svm, ground, is_warm, settled = copy(walk.estimator), None, False, None
        for candidate, C in zip(walk.candidates, [None, *walk.later_C], strict=True):
            record, start = Record(candidate, self.fold.split.number), time.perf_counter()
            svm = copy(svm)  # a scorer may have kept the last one
            if C is not None:
                svm.C = C
            if settled and self.judge.needs_only_last_step:
                yield replace(settled, candidate=candidate, fit_time=0.0, score_time=0.0)
                continue
            try:
                ground = ground or self._prepare(svm, X, has_later_C=bool(walk.later_C))
                solutions = self._fit(svm, walk.estimator, ground, is_warm)
            except Exception as error:
                record.fit_error, is_warm = self.judge.scoring.failure(error), False
                record.fit_time = time.perf_counter() - start
                yield record
                continue
            record.fit_time = time.perf_counter() - start
            record.unconverged = _cause_of_stop(solutions)
            # Under a step limit, a head start would change the result.
            is_warm = not record.unconverged and svm.max_iter < 0
            self.judge.score(record, svm, ground.inputs)
            if not record.unconverged and _ignores_larger_C(svm, ground, solutions):
                settled = record
            yield record

    def _prepare(self, svm: Any, X: Any, has_later_C: bool) -> Ground:
        """Validate, and make the kernel. With stored values, `svm` may become a precomputed one."""
        check_parameters(type(svm).__name__, vars(svm))
        y = None if isinstance(svm, OneClassSVM) else self.fold.data.y(self.fold.split.train)
        X, y = kernel_source(svm.kernel).check_training(svm, X, y)
        weights = row_weights(self.fold.fit_params.get("sample_weight"), len(y))
        source = kernel_source(*svm._resolve_kernel(X, weights))
        ground = Ground(X, y, weights, source.gram(X))
        if isinstance(source, Named) and is_worth_storing(
            source.function, ground.kernel.centred, self.n_candidates
        ):
            ground = self._with_stored_values(svm, source, ground)
        return self._with_memory(svm, source, ground) if has_later_C else ground

    def _with_memory(self, svm: Any, source: KernelSource, ground: Ground) -> Ground:
        """Remember the kernel's products from one C to the next, where they are costly."""
        if not isinstance(source, Named) or source.function.name == "linear":
            return ground
        if len(ground.y) ** 2 * ground.kernel.centred.entry_work < LEAST_WORK:
            return ground
        # Under a step limit every start is cold, and the folds behind probabilities may differ in
        # every fit. Either would only fill the trail.
        if svm.max_iter < 0 and not getattr(svm, "_wants_probabilities", False):
            kernel = replace(ground.kernel, trail=Trail(ground.kernel.centred))
            ground = replace(ground, kernel=kernel)
        if not ground.inputs and (others := self._rows_to_score(svm, source)):
            inputs = [Predictions(source, ground.X, rows).input_for for rows in others]
            return replace(ground, inputs=inputs)
        return ground

    def _rows_to_score(self, svm: Any, source: Named) -> list[Matrix]:
        """Each part's validated rows, or nothing if the scorers must be left to themselves."""
        if self.judge.needs_only_last_step:
            with suppress(Exception):  # the scoring will meet it again, and report it
                rows = (self.fold.scoring_X(part.rows, svm) for part in self.judge.parts)
                return [source.check_new(svm, each) for each in rows]
        return []

    def _with_stored_values(self, svm: Any, source: Named, ground: Ground) -> Ground:
        others = self._rows_to_score(svm, source)
        megabytes = bytes_to_store(ground.X, others) / 2**20
        if megabytes > MATRIX_SHARE * svm.cache_size:
            return ground
        matrices = self.shared.matrices(source.function, ground.X, others)
        if matrices is None:
            return ground
        ground = replace(ground, kernel=stored_kernel(matrices[0]))
        svm.cache_size -= megabytes
        if not others:
            return ground
        svm.kernel, svm.n_features_in_ = "precomputed", len(ground.y)
        vars(svm).pop("feature_names_in_", None)
        return replace(ground, X=matrices[0], inputs=[partial(_as_it_is, K) for K in matrices[1:]])

    def _fit(self, svm: Any, given: Any, ground: Ground, is_warm: bool) -> list[Solution]:
        svm.warm_start, svm.n_threads = is_warm, given.n_threads or self.n_threads
        if hasattr(given, "random_state"):
            svm.random_state = deepcopy(given.random_state)  # as in a clone
        solutions = svm._fit_checked(
            ground.X, ground.y, ground.weights, ground.kernel, self.observer
        )
        svm.warm_start = given.warm_start
        return list(solutions)


def _as_it_is(K: Floats, svm: Any) -> Floats:
    return K


def _cause_of_stop(solutions: Sequence[Solution]) -> str | None:
    failed = [each for each in solutions if each.outcome is not Outcome.CERTIFIED]
    return CAUSE_AND_CURE[max(failed, key=lambda each: each.violation).outcome] if failed else None


def _ignores_larger_C(svm: Any, ground: Ground, solutions: Sequence[Solution]) -> bool:
    """Whether no variable is at its cost, so that the certificate holds for any larger one too.

    NuSVR's variables sum to a share of C, and probabilities come from further fits.
    """
    if not isinstance(svm, SVC | SVR) or getattr(svm, "_wants_probabilities", False):
        return False
    weights = ground.weights
    if isinstance(svm, SVC) and svm.class_weight is not None:
        weights = weights * svm.class_weight_[np.searchsorted(svm.classes_, ground.y)]
    costs = svm._costs(weights)
    return all((abs(each.beta) < costs[each.rows]).all() for each in solutions)
