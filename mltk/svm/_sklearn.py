"""scikit-learn's own SVM classes, and how an estimator here takes over the state of one.

Its private attributes hold LIBSVM's layout and signs, as `Model` does.
"""

from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.svm import _classes
from sklearn.utils import _safe_indexing

from .._solvers import Model, canonical
from ._fitted import publish
from ._task import kernel_function

KERNEL_STATE = (
    *("_BaseLibSVM__Xfit", "_dual_coef_", "_effective_probability", "_gamma", "_intercept_"),
    *("_n_support", "_num_iter", "_probA", "_probB", "_sparse"),
)


def sklearn_class(name: str) -> Any:
    """scikit-learn's own class of this name. `patch_sklearn` leaves its defining module alone."""
    return getattr(_classes, name)


def adopt_state(estimator: Any, state: dict[str, Any]) -> None:
    """Give an estimator, or a subclass's, the attributes of scikit-learn's class of its name.

    `from_sklearn` needs this, and so does a subclass that was pickled before `patch_sklearn`.
    """
    kind = next(each for each in type(estimator).__mro__ if each.__module__ == __package__)
    defaults = vars(kind())
    # scikit-learn's kernel SVMs also store the parameters of their siblings, such as nu=0.0.
    foreign = vars(sklearn_class(kind.__name__)()).keys() - defaults.keys()
    foreign = foreign - set(estimator._get_param_names())
    if is_kernel_fit := "_dual_coef_" in state:
        foreign.update(KERNEL_STATE)
    vars(estimator).update(defaults | {k: v for k, v in state.items() if k not in foreign})
    if is_kernel_fit:
        publish(estimator, _model_in(state, estimator._mltk_type))


def _model_in(state: dict[str, Any], svm_type: str) -> Model:
    kernel, support, coef = state["kernel"], state["support_"], state["_dual_coef_"]
    classes, sigmoids = state.get("classes_"), np.array([state["_probA"], state["_probB"]])
    if classes is not None and len(classes) != len(state["_n_support"]):
        raise ValueError(
            "This model has a class without weight, which scikit-learn drops from the fit but "
            "not from classes_, so its predictions may be wrong. Fit it with mltk instead."
        )
    vectors = None
    if callable(kernel):
        vectors = _safe_indexing(state["_BaseLibSVM__Xfit"], support)
    elif kernel != "precomputed":
        vectors = canonical(state["support_vectors_"])
    return Model(
        svm_type,
        kernel_function(kernel, float(state["_gamma"]), state["degree"], float(state["coef0"])),
        support,
        vectors,
        np.array([len(support)]) if classes is None else state["_n_support"],
        coef.toarray() if sp.issparse(coef) else coef,
        state["_intercept_"],
        classes,
        sigmoids=sigmoids if sigmoids.size else None,
        boundary_is_inside=False,
    )
