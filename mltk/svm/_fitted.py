"""Between a `Model` and an estimator's fitted attributes, which anyone may have changed.

Nothing is cached, so a prediction always follows the attributes, and compiled code never sees
shapes or indices that were not checked in the same call.
"""

import zlib
from typing import Any, TypeVar

import numpy as np
import scipy.sparse as sp
from sklearn import get_config
from sklearn.utils.validation import check_is_fitted

from .._solvers import Fit, LinearModel, Model, Origin, Task, as_float64, canonical, count_rows
from ._input import TrainingData, without_features
from ._parameters import is_linear
from ._task import kernel_function

Estimator = TypeVar("Estimator")


def fitted_copy(estimator: Estimator, data: TrainingData, task: Task, fit: Fit) -> Estimator:
    """A copy of the estimator, with the attributes of this fit."""
    fitted, report = without_features(estimator), fit.report
    vars(fitted).update(data.features)
    vars(fitted).pop("compression_", None)
    publish(fitted, fit.model)
    if sp.issparse(fitted.support_vectors_):
        fitted.dual_coef_ = public_sparse(fitted.dual_coef_)
    fitted._mltk_fitted_C = float(getattr(fitted, "C", 1))
    fitted.shape_fit_ = data.X.shape if hasattr(data.X, "shape") else (len(data.X),)
    fitted.objective_, fitted.kkt_violation_ = report.objective, report.violation
    fitted.fit_status_ = int(report.failure is not None)
    fitted.n_iter_ = int(report.n_steps[0])
    if task.classes is not None:
        fitted.class_weight_ = task.class_weights
        fitted.n_iter_ = np.minimum(report.n_steps, 2**31 - 1).astype(np.int32)
    return fitted  # type: ignore[no-any-return]


def publish(estimator: Any, model: Model) -> None:
    """Set the attributes that predictions use. They are plain values, so pickles stay stable."""
    function, sign, vectors = model.function, public_sign(model.classes), model.vectors
    kernel = function.call or function.name
    estimator._mltk_kernel = kernel, function.gamma, function.degree, function.coef0
    estimator.gamma_ = function.gamma
    estimator.support_ = model.support.astype(np.int32)
    estimator._mltk_support_objects = vectors if function.call else None
    if function.definition.measure == "given":
        vectors = np.empty((0, 0))
    estimator.support_vectors_ = public_sparse(vectors) if sp.issparse(vectors) else vectors
    estimator.n_support_ = model.class_sizes.astype(np.int32)
    estimator.dual_coef_ = model.coef if sign > 0 else -model.coef
    estimator.intercept_ = sign * model.intercept
    arrays = model.coef, model.intercept, model.vectors
    estimator._mltk_origin = model.origin and (*model.origin, _checksum(*arrays))
    if model.classes is not None:
        estimator.classes_, estimator._mltk_label_order = model.classes, model.class_order
        has_weight = model.has_weight
        estimator._mltk_has_weight = (
            np.ones(model.n_classes, bool) if has_weight is None else has_weight
        )
        sigmoids = np.empty((2, 0)) if model.sigmoids is None else model.sigmoids
        estimator.probA_, estimator.probB_ = sigmoids
    elif model.svm_type == "one_class":
        estimator.offset_ = -model.intercept
        estimator._mltk_boundary_is_inside = model.boundary_is_inside
        estimator._mltk_density_marks = model.density_marks
    else:
        estimator._mltk_laplace_scale = model.laplace_scale


def model_of(estimator: Any) -> Any:
    """The `Model` or `LinearModel` that a fitted estimator's attributes describe."""
    if not is_linear(estimator):
        return kernel_model_of(estimator)
    check_is_fitted(estimator)
    weights = estimator.coef_.reshape(-1, estimator.coef_.shape[-1])
    intercept = estimator.intercept_ + np.zeros(weights.shape[0])
    return LinearModel(weights, intercept, getattr(estimator, "classes_", None))


def kernel_model_of(estimator: Any) -> Model:
    """The model that a fitted kernel estimator's attributes describe."""
    state = vars(estimator)
    if "_mltk_kernel" not in state:
        check_is_fitted(estimator, "_mltk_kernel")
    function, classes = kernel_function(*estimator._mltk_kernel), state.get("classes_")
    sign, coef, sizes = public_sign(classes), estimator.dual_coef_, np.ravel(estimator.n_support_)
    coef = np.asarray(canonical(coef).toarray() if sp.issparse(coef) else coef, dtype=float)
    coef = coef if sign > 0 else -coef
    intercept = sign * np.asarray(estimator.intercept_, dtype=float)
    n_classes = 1 if classes is None else len(classes)
    counts = sizes.tolist()
    _require(
        estimator,
        len(counts) == n_classes
        and sizes.dtype.kind in "iu"
        and min(counts) >= 0
        and coef.shape == (max(1, n_classes - 1), sum(counts))
        and intercept.shape == (max(1, n_classes * (n_classes - 1) // 2),),
        "n_support_, dual_coef_ and intercept_",
    )
    support = np.asarray(state.get("support_", ()))
    vectors = _vectors_of(estimator, support, coef.shape[1])
    # The origin holds more digits than intercept_, and is dropped if the model was edited.
    origin = state.get("_mltk_origin")
    is_intact = origin is not None and origin[2] == _checksum(coef, intercept, vectors)
    has_sigmoids = classes is not None and len(estimator.probA_) > 0
    return Model(
        estimator._mltk_type,
        function,
        support,
        vectors,
        sizes.astype(np.intp),
        coef,
        intercept,
        classes,
        state.get("_mltk_label_order"),
        state.get("_mltk_has_weight"),
        np.array([estimator.probA_, estimator.probB_], dtype=float) if has_sigmoids else None,
        state.get("_mltk_laplace_scale"),
        state.get("_mltk_density_marks"),
        state.get("_mltk_boundary_is_inside", True),
        Origin(*origin[:2]) if origin and is_intact else None,
    )


def public_sign(classes: Any) -> float:
    """-1 for two classes, where scikit-learn's signs are opposite to LIBSVM's; otherwise 1."""
    return -1.0 if classes is not None and len(classes) == 2 else 1.0


def public_sparse(A: Any) -> Any:
    """A in the CSR type that scikit-learn is configured to return."""
    wants_array = get_config().get("sparse_interface") == "sparray"
    return sp.csr_array(A) if wants_array else sp.csr_matrix(A)


def _vectors_of(estimator: Any, support: Any, n_vectors: int) -> Any:
    kernel, vectors = estimator._mltk_kernel[0], None
    if kernel == "precomputed":
        is_valid = support.shape == (n_vectors,) and support.dtype.kind in "iu"
        is_valid = is_valid and support.min(initial=0) >= 0
    elif callable(kernel):
        vectors = estimator._mltk_support_objects
        is_valid = count_rows(vectors) == n_vectors
    else:
        vectors = as_float64(canonical(estimator.support_vectors_))
        width = getattr(estimator, "n_features_in_", vectors.shape[-1])
        is_valid = vectors.shape == (n_vectors, width)
    _require(estimator, is_valid, "the support vectors and dual_coef_")
    return vectors


def _checksum(*arrays: Any) -> int:
    # Adding zero turns -0.0, which sparse storage does not keep, into 0.0.
    values = (each.data if sp.issparse(each) else each for each in arrays)
    return zlib.crc32(b"".join((each + 0.0).astype("<f8").tobytes() for each in values))


def _require(estimator: Any, condition: bool, names: str) -> None:
    if not condition:
        raise ValueError(
            f"The internal representation of {type(estimator).__name__} was altered: "
            f"{names} no longer fit together."
        )
