"""The estimators' base classes, and the fit and the prediction of the five kernel estimators."""

import sys
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, TypeAlias

import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Tags

from .._solvers import (
    KERNELS,
    Backend,
    Floats,
    Matrix,
    Model,
    error_of_weight_form,
    map_values,
    warm_start_from,
    weight_vectors,
)
from ._export import OnnxMixin
from ._fitted import fitted_copy, kernel_model_of, public_sign, public_sparse
from ._input import check_new_rows, check_training
from ._pickling import VersionedEstimator
from ._reporting import progress_bar, warn_if_uncertified
from ._sklearn import adopt_state
from ._task import trainer_for

KernelParameter: TypeAlias = str | Callable[[Any, Any], Any]

LARGEST_COEF_ERROR = 0.01  # the error is a share of the decision values' spread
# Pickles of versions 1 and 2 hold these attributes without the prefix.
UNPREFIXED = {
    *("_kernel", "_support_objects", "_origin", "_fitted_C", "_label_order", "_has_weight"),
    *("_boundary_is_inside", "_density_marks", "_laplace_scale"),
}


class SVM(OnnxMixin, VersionedEstimator):
    """The base of all seven estimators.

    Their helpers are functions, and their private attributes begin with `_mltk_`, so that a
    subclass is free to have its own `_fit` or `_kernel`.
    """

    _mltk_type: ClassVar[str]

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_pickle_version" not in state:  # the state is that of scikit-learn's class
            return adopt_state(self, state)
        if "dual_coef_" in state and "_mltk_kernel" not in state and "_kernel" in state:
            state = {"_mltk" * (name in UNPREFIXED) + name: each for name, each in state.items()}
        super().__setstate__(state)


class KernelSVM(SVM):
    """A kernel machine. Subclasses name their type of SVM, and say what its values mean."""

    @property
    def coef_(self) -> Matrix:
        """Each decision function's weights, read-only. Only the linear kernel has them."""
        model = kernel_model_of(self)
        if model.function.name != "linear":
            raise AttributeError("coef_ is only available with a linear kernel.")
        weights = weight_vectors(model)
        if (error := error_of_weight_form(model, weights, self.tol)) > LARGEST_COEF_ERROR:
            warnings.warn(
                "The features are so far from zero that X @ coef_.T + intercept_ is rounded by "
                f"about {error:.0%} of the decision values' spread. The estimator's own "
                "predictions are accurate. To use coef_ with intercept_, centre X before the fit.",
                stacklevel=2,
            )
        coef: Matrix = public_sign(model.classes) * weights
        coef = public_sparse(coef) if sp.issparse(coef) else coef
        (coef.data if sp.issparse(coef) else coef).flags.writeable = False
        return coef

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = self.kernel != "precomputed"
        definition = KERNELS.get(self.kernel) if isinstance(self.kernel, str) else None
        tags.input_tags.positive_only = definition is not None and definition.needs_non_negative
        return tags


def fit_kernel_svm(
    estimator: Any, X: Any, y: Any, sample_weight: ArrayLike | None, backend: Backend | None = None
) -> None:
    """Fit a copy and then take its state, so that a failure leaves the estimator as it was."""
    data = check_training(estimator, X, y, sample_weight)
    trainer, init = trainer_for(estimator, data), None
    if estimator.warm_start and hasattr(estimator, "_mltk_fitted_C"):
        init = warm_start_from(kernel_model_of(estimator), data.X, estimator._mltk_fitted_C)
    unit = "problem" if trainer.task.classes is None else "pair"
    with progress_bar(type(estimator).__name__, unit, bool(estimator.verbose)) as bar:
        fit = replace(trainer, progress=bar, backend=backend or trainer.backend).fit(init)
    if estimator.verbose >= 2:
        print(trainer.timings, file=sys.stderr)
    estimator.__dict__ = fitted_copy(estimator, data, trainer.task, fit).__dict__
    warn_if_uncertified(fit.report)


def from_values(
    estimator: Any,
    X: Any,
    function: Callable[[Model, Floats], NDArray[Any]] = lambda _, values: values[0],
    for_labels: bool = False,
) -> NDArray[Any]:
    """Apply a function to the (n_functions, n_rows) decision values, in LIBSVM's signs."""
    model, X = kernel_model_of(estimator), check_new_rows(estimator, X)
    n_threads = estimator.n_threads
    return map_values(model, X, partial(function, model), n_threads, for_labels=for_labels)
