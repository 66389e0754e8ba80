"""One SVM's fitted state, in either direction. Nothing else uses scikit-learn's private attributes.

Those hold LIBSVM's layout and signs, as `Model` does.
"""

import warnings
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.metrics.pairwise import kernel_metrics
from sklearn.utils import _safe_indexing

from ..._solvers import Model, canonical
from ...svm import estimator_from, kernel_function, model_of, public_sparse, svm_type_of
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
    shared = given.keys() & twin.get_params(deep=False).keys()
    return twin.set_params(**{name: deepcopy(given[name]) for name in shared})


def as_sklearn(ours: Any, theirs: Any) -> Any:
    """Give scikit-learn's unfitted estimator the state of ours."""
    _copy_attributes(ours, theirs, COMMON_ATTRIBUTES)
    if not hasattr(ours, "kernel"):
        return _copy_attributes(ours, theirs, ("coef_", "intercept_"))
    model = _in_voting_order(deepcopy(model_of(ours)))
    has_probabilities = model.sigmoids is not None and hasattr(ours, "predict_proba")
    if has_probabilities and model.has_weight is not None and not model.has_weight.all():
        raise ValueError(
            "scikit-learn cannot give a class without weight a probability of zero. "
            "Leave that class's rows out of the fit, or set probability=False."
        )
    _set_vectors(theirs, model)
    intercept, sizes = model.intercept, model.class_sizes.astype(np.int32)
    if model.svm_type == "one_class":
        # scikit-learn calls a value of exactly zero an outlier.
        intercept = np.nextafter(intercept, np.inf) if model.boundary_is_inside else intercept
        theirs.offset_ = -intercept
    if model.classes is not None:
        theirs.classes_ = model.classes
        theirs.class_weight_ = ours.class_weight_[np.searchsorted(ours.classes_, model.classes)]
    coef = _with_every_entry(model.coef) if theirs._sparse else np.ascontiguousarray(model.coef)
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
    return public_sparse(sp.csr_array(arrays, shape=A.shape))


def _with_every_entry(A: Any) -> Any:
    """A as a CSR matrix that stores its zeros too, since scikit-learn reads `data` as dense."""
    indices, indptr = np.indices(A.shape)[1].ravel(), A.shape[1] * np.arange(len(A) + 1)
    return _with_int32(sp.csr_array((A.ravel(), indices, indptr), shape=A.shape))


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
    """An estimator like our unfitted one, with the state of scikit-learn's."""
    if not hasattr(theirs, "kernel"):
        return _copy_attributes(theirs, ours, (*COMMON_ATTRIBUTES, "coef_", "intercept_"))
    classes, coef, vectors = vars(theirs).get("classes_"), theirs._dual_coef_, None
    if classes is not None and len(classes) != len(theirs._n_support):
        raise ValueError(
            "This model has a class without weight, which scikit-learn drops from the fit but "
            "not from classes_, so its predictions may be wrong. Fit it with mltk instead."
        )
    if callable(theirs.kernel):
        vectors = _safe_indexing(theirs._BaseLibSVM__Xfit, theirs.support_)
    elif theirs.kernel != "precomputed":
        vectors = canonical(theirs.support_vectors_)
    model = Model(
        svm_type_of(ours),
        kernel_function(theirs.kernel, float(theirs._gamma), theirs.degree, float(theirs.coef0)),
        theirs.support_,
        vectors,
        np.array([len(theirs.support_)]) if classes is None else theirs._n_support,
        coef.toarray() if sp.issparse(coef) else coef,
        theirs._intercept_,
        classes,
        sigmoids=np.array([theirs._probA, theirs._probB]) if len(theirs._probA) else None,
        boundary_is_inside=False,
    )
    fitted = estimator_from(deepcopy(model)).set_params(**ours.get_params(deep=False))
    return _copy_attributes(theirs, fitted, COMMON_ATTRIBUTES)


def _copy_attributes(source: Any, target: Any, names: tuple[str, ...]) -> Any:
    vars(target).update(deepcopy({k: v for k, v in vars(source).items() if k in names}))
    return target
