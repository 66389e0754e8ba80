"""What the five kernel estimators share: validate, call the trainer, publish the model."""

import sys
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self, TypeAlias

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
from ._fitted import fitted_copy, model_of, public_sign, public_sparse
from ._input import check_new_rows, check_training
from ._pickling import VersionedEstimator
from ._reporting import progress_bar, warn_if_uncertified
from ._task import trainer_for

KernelParameter: TypeAlias = str | Callable[[Any, Any], Any]

LARGEST_COEF_ERROR = 0.01  # as a share of the decision values' spread


class KernelSVM(OnnxMixin, VersionedEstimator):
    """A kernel machine. Subclasses name their type of SVM, and say what its values mean."""

    _svm_type: ClassVar[str]

    def _fit(
        self, X: Any, y: Any, sample_weight: ArrayLike | None, backend: Backend | None = None
    ) -> Self:
        """Fit a copy and then take its state, so that a failure leaves this one as it was."""
        data = check_training(self, X, y, sample_weight)
        trainer, init = trainer_for(self, data), None
        if self.warm_start and hasattr(self, "_fitted_C"):
            init = warm_start_from(model_of(self), data.X, self._fitted_C)
        unit = "problem" if trainer.task.classes is None else "pair"
        with progress_bar(type(self).__name__, unit, bool(self.verbose)) as bar:
            fit = replace(trainer, progress=bar, backend=backend or trainer.backend).fit(init)
        if self.verbose >= 2:
            print(fit.timings, file=sys.stderr)
        self.__dict__ = fitted_copy(self, data, trainer.task, fit).__dict__
        warn_if_uncertified(fit.report)
        return self

    def _map_values(
        self, X: Any, function: Callable[[Model, Floats], NDArray[Any]], for_labels: bool = False
    ) -> NDArray[Any]:
        """Apply a function to the (n_functions, n_rows) decision values, in LIBSVM's signs."""
        model, X = model_of(self), check_new_rows(self, X)
        return map_values(model, X, partial(function, model), self.n_threads, for_labels=for_labels)

    @property
    def coef_(self) -> Matrix:
        """Each decision function's weights, read-only. Only the linear kernel has them."""
        model = model_of(self)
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
