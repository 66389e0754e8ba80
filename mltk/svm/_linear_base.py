"""What the two linear estimators share: validate, call the trainer, publish the weights."""

from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Tags
from sklearn.utils.extmath import safe_sparse_dot
from sklearn.utils.validation import check_is_fitted

from .._solvers import Floats, LinearFit, LinearOptions, LinearStart, LinearTask, LinearTrainer
from ._export import OnnxMixin
from ._input import new_rows, row_weights, training_data, without_features
from ._parameters import Rule, check_parameters
from ._pickling import VersionedEstimator
from ._reporting import progress_bar, warn_if_uncertified


class LinearSVM(OnnxMixin, VersionedEstimator):
    """A machine that is one weight vector per output. Subclasses say what they are fitted to."""

    _rules: ClassVar[Mapping[str, Rule]]
    C: float
    coef_: Any
    intercept_: Any

    def _check_combination(self) -> None:
        """Refuse parameters that scikit-learn does not accept together."""
        raise NotImplementedError

    def _task(self, y: NDArray[Any], weights: Floats, bias: float) -> LinearTask:
        """What to train. A classifier notes its classes."""
        raise NotImplementedError

    def _fit(self, X: Any, y: Any, sample_weight: ArrayLike | None) -> Self:
        """Fit a copy and then take its state, so that a failure leaves this one as it was."""
        draft, trainer = self._prepare(X, y, sample_weight, keeps_duals=self.warm_start)
        fit = draft._train(trainer, self._warm_start(trainer.task.bias))
        self.__dict__ = draft.__dict__
        warn_if_uncertified(fit)
        return self

    def _prepare(
        self, X: Any, y: Any, sample_weight: ArrayLike | None, keeps_duals: bool
    ) -> tuple[Self, LinearTrainer]:
        """Validate. Returns a copy that knows the features and the classes, and its trainer."""
        check_parameters(type(self).__name__, vars(self), self._rules)
        self._check_combination()
        draft = without_features(self)
        X, y = training_data(draft, X, y)
        bias = float(self.intercept_scaling) if self.fit_intercept else 0.0
        task = draft._task(y, row_weights(sample_weight, len(y)), bias)
        options = LinearOptions(float(self.tol), self.max_iter, self.n_threads, keeps_duals)
        return draft, LinearTrainer(X, task, options)

    def _train(self, trainer: LinearTrainer, init: LinearStart | None) -> LinearFit:
        """Train at this estimator's C, and set the fitted attributes."""
        with progress_bar(type(self).__name__, "problem", bool(self.verbose)) as bar:
            fit = trainer.train(float(self.C), init, progress=bar)
        task = trainer.task
        weights = fit.weights[0] if task.class_weights is None else fit.weights
        self.coef_ = weights[..., :-1].copy()
        self.intercept_ = task.bias * fit.weights[:, -1] if task.bias else 0.0
        self.n_iter_, self.duality_gap_ = int(fit.n_iter.max()), fit.gaps
        self.fit_status_ = int(fit.failure is not None)
        self._duals = fit.duals if self.warm_start else []
        return fit

    def _warm_start(self, bias: float) -> LinearStart | None:
        if not (self.warm_start and hasattr(self, "coef_")):
            return None
        coef = np.atleast_2d(self.coef_.toarray() if sp.issparse(self.coef_) else self.coef_)
        last = np.broadcast_to(np.divide(self.intercept_, bias) if bias else 0.0, len(coef))
        weights = np.ascontiguousarray(np.column_stack([coef, last]), dtype=float)
        return LinearStart(weights, getattr(self, "_duals", []))

    def _values(self, X: Any) -> Floats:
        check_is_fitted(self)
        products = safe_sparse_dot(new_rows(self, X), self.coef_.T, dense_output=True)
        return np.asarray(products + self.intercept_)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        state.pop("_duals", None)  # as long as the training set, and only a warm start's shortcut
        return state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def linear_path(
    estimator: LinearSVM,
    X: Any,
    y: ArrayLike,
    sample_weight: ArrayLike | None,
    Cs: Iterable[float | None],
) -> Iterator[LinearSVM]:
    """Yield a fitted copy per C, each started from the last. None stands for the estimator's own.

    The data is validated once, and the estimator is not changed.
    """
    draft, trainer, init = copy(estimator), None, None
    for C in Cs:
        draft.C = estimator.C if C is None else C
        if trainer is None:
            draft, trainer = draft._prepare(X, y, sample_weight, keeps_duals=True)
        check_parameters(type(draft).__name__, {"C": draft.C}, draft._rules)
        fitted = copy(draft)
        fit = fitted._train(trainer, init)
        init = LinearStart(fit.weights, fit.duals)
        warn_if_uncertified(fit)
        yield fitted
