"""Give one library's SVM the parameters and the fitted state of the other's.

scikit-learn's private attributes hold LIBSVM's layout and signs, as `Model` does.
"""

import warnings
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn import config_context
from sklearn.metrics.pairwise import kernel_metrics

from ..._solvers import LinearModel, Model
from ...svm import model_of
from .._libsvm import reordered

COMMON_ATTRIBUTES = (
    *("n_features_in_", "feature_names_in_", "classes_", "class_weight_"),
    *("shape_fit_", "fit_status_", "n_iter_"),
)


def with_parameters(kind: type, source: Any) -> Any:
    """An unfitted estimator of this class, with the parameters that it shares with the source."""
    twin, given = kind(), source.get_params(deep=False)
    if given.get("probability") in (False, "deprecated"):
        del given["probability"]  # the default means False, in each library's own spelling
    if "_metadata_request" in vars(source):  # that object refers to the source, so it is not copied
        requests = source.get_metadata_routing()
        with config_context(enable_metadata_routing=True):
            for method in ("fit", "score"):
                if set_request := getattr(twin, f"set_{method}_request", None):
                    set_request(**getattr(requests, method).requests)
    shared = given.keys() & twin.get_params(deep=False).keys()
    return twin.set_params(**{name: deepcopy(given[name]) for name in shared})


def as_sklearn(ours: Any, theirs: Any) -> Any:
    """Give scikit-learn's unfitted estimator the state of ours."""
    _copy_attributes(ours, theirs, COMMON_ATTRIBUTES)
    if isinstance(model := model_of(ours), LinearModel):
        return _copy_attributes(ours, theirs, ("coef_", "intercept_"))
    model = _in_voting_order(deepcopy(model))
    has_probabilities = model.sigmoids is not None and hasattr(ours, "predict_proba")
    if has_probabilities and model.has_weight is not None and not model.has_weight.all():
        raise ValueError(
            "scikit-learn cannot give a class without weight a probability of zero. "
            "Leave that class's rows out of the fit, or set probability=False."
        )
    _set_vectors(theirs, model)
    if theirs._sparse:  # our type follows scikit-learn's setting for matrices or arrays
        theirs.support_vectors_ = type(ours.support_vectors_)(theirs.support_vectors_)
    intercept, sizes = model.intercept, model.class_sizes.astype(np.int32)
    if model.svm_type == "one_class":
        # scikit-learn calls a value of exactly zero an outlier.
        intercept = np.nextafter(intercept, np.inf) if model.boundary_is_inside else intercept
        theirs.offset_ = -intercept
    if model.classes is not None:
        theirs.classes_ = model.classes
        theirs.class_weight_ = ours.class_weight_[np.searchsorted(ours.classes_, model.classes)]
    coef = (
        _with_every_entry(model.coef, ours) if theirs._sparse else np.ascontiguousarray(model.coef)
    )
    sign = -1 if model.n_classes == 2 else 1
    theirs._dual_coef_, theirs._intercept_ = coef, intercept
    theirs.dual_coef_, theirs.intercept_ = sign * coef, sign * intercept
    theirs._n_support = sizes.repeat(2) if model.classes is None else sizes
    sigmoids = model.sigmoids if has_probabilities else None
    theirs._probA, theirs._probB = np.empty((2, 0)) if sigmoids is None else sigmoids.copy()
    theirs._effective_probability = has_probabilities
    return theirs


def _set_vectors(theirs: Any, model: Model) -> None:
    """Set the kernel and the support vectors."""
    function, vectors, n_vectors = model.function, model.vectors, model.coef.shape[1]
    theirs.set_params(kernel=function.name, degree=function.degree, coef0=function.coef0)
    support = model.support if len(model.support) == n_vectors else np.arange(n_vectors)
    theirs._gamma, theirs._sparse, theirs.support_vectors_ = function.gamma, False, np.empty((0, 0))
    if vectors is None:
        vars(theirs).setdefault("shape_fit_", (int(support.max(initial=0)) + 1,) * 2)
    elif function.definition.libsvm_name is None:
        # scikit-learn calls the kernel on all its training rows. These are the only ones it needs.
        if not (function.call or function.name in kernel_metrics()):
            raise ValueError(f"scikit-learn has no {function.name} kernel. Use mltk.io.to_onnx.")
        if not n_vectors:
            raise ValueError(f"scikit-learn needs support vectors for the {function.name} kernel.")
        call = function.call or partial(kernel_metrics()[function.name], gamma=function.gamma)
        theirs.kernel, support = call, np.arange(n_vectors)
        is_dense_only = function.name == "chi2" and sp.issparse(vectors)
        theirs._BaseLibSVM__Xfit = vectors.toarray() if is_dense_only else _with_int32(vectors)
        theirs.shape_fit_ = (n_vectors, *vars(theirs).get("shape_fit_", ())[1:])
    else:
        theirs._sparse, theirs.support_vectors_ = sp.issparse(vectors), _with_int32(vectors)
        vars(theirs).setdefault("shape_fit_", vectors.shape)
    theirs.support_ = support.astype(np.int32)


def _with_int32(A: Any) -> Any:
    """A, with the indices that scikit-learn's compiled code takes if it is a CSR matrix."""
    if not (sp.issparse(A) and A.format == "csr"):
        return A
    if max(A.nnz, *A.shape) >= 2**31:
        raise ValueError("The support vectors need 64-bit indices, which scikit-learn lacks.")
    arrays = A.data, A.indices.astype(np.int32), A.indptr.astype(np.int32)
    return type(A)(arrays, shape=A.shape)


def _with_every_entry(A: Any, ours: Any) -> Any:
    """A as a CSR matrix that stores its zeros too, since scikit-learn reads `data` as dense."""
    indices, indptr = np.indices(A.shape)[1].ravel(), A.shape[1] * np.arange(len(A) + 1)
    return _with_int32(type(ours.support_vectors_)((A.ravel(), indices, indptr), shape=A.shape))


def _in_voting_order(model: Model) -> Model:
    """The model with its classes in the order that settles ties, as scikit-learn's must be."""
    order, n_classes = model.class_order, model.n_classes
    if order is None or model.classes is None or n_classes == 2 or (np.diff(order) > 0).all():
        return model
    warnings.warn(
        f"Tied votes follow the order of the model file's labels, so classes_ keeps that order, "
        f"{model.classes[order].tolist()}. The columns of scores and probabilities follow it too.",
        stacklevel=2,
    )
    return reordered(model, order)


def as_mltk(theirs: Any, ours: Any) -> Any:
    """Give our unfitted estimator the state of scikit-learn's."""
    ours.__setstate__(deepcopy(vars(theirs)) | vars(ours))
    return ours


def _copy_attributes(source: Any, target: Any, names: tuple[str, ...]) -> Any:
    vars(target).update(deepcopy({k: v for k, v in vars(source).items() if k in names}))
    return target
