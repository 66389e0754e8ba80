"""Check that an SVM of mltk and one of scikit-learn predict alike, by running both."""

from copy import copy
from typing import Any, NoReturn

import numpy as np
import scipy.sparse as sp
import sklearn
from sklearn.utils import _safe_indexing

from ..._solvers import Floats, Model, count_rows, pairs_in_order, rounding_in_plain_form
from ...svm import model_of

MOST_ROWS = 256  # scikit-learn takes about as long for all the support vectors as for a fit
TOLERANCE = 1e-6  # the tolerance is a share of the largest decision value
# With two classes, scikit-learn iterates towards the sigmoid's value and stops this close to it.
# With more, rounding can make one library stop an iteration before the other.
PROBABILITY_TOLERANCE = 0.01


def check_same_predictions(ours: Any, theirs: Any) -> None:
    """Raise ValueError unless the decision values, labels and probabilities agree."""
    ours, theirs = _for_arrays(ours), _for_arrays(theirs)
    X, order = _probe_rows(ours, theirs), None
    method = "decision_function" if hasattr(ours, "decision_function") else "predict"
    expected = getattr(ours, method)(X).reshape(count_rows(X), -1)
    if hasattr(ours, "classes_"):
        places = {label: place for place, label in enumerate(ours.classes_.tolist())}
        order = np.array([places[label] for label in theirs.classes_.tolist()])
        if isinstance(model_of(ours), Model):
            pairs, signs = pairs_in_order(order, len(order))
            expected = expected[:, pairs] * signs
    tolerance = _tolerance(ours, expected)
    found = _run(theirs, method, X).reshape(count_rows(X), -1)
    _require_close(ours, "decision values", found, expected, tolerance)
    is_clear = (abs(expected) > 2 * tolerance).all(axis=1)  # rounding cannot change these votes
    if method != "predict" and (_run(theirs, "predict", X) != ours.predict(X))[is_clear].any():
        _refuse(ours, "the labels differ")
    if hasattr(ours, "predict_proba") and len(ours.probA_):
        found, expected = _run(theirs, "predict_proba", X), ours.predict_proba(X)[:, order]
        _require_close(ours, "probabilities", found, expected, PROBABILITY_TOLERANCE)


def _for_arrays(estimator: Any) -> Any:
    """A shallow copy that takes rows without names, and gives each pair's own value."""
    estimator = copy(estimator)
    vars(estimator).pop("feature_names_in_", None)
    if hasattr(estimator, "break_ties"):
        estimator.set_params(decision_function_shape="ovo", break_ties=False)
    return estimator


def _probe_rows(ours: Any, theirs: Any) -> Any:
    """Support vectors from all classes or, for a model that keeps none, seeded random rows."""
    model = model_of(ours)
    if not isinstance(model, Model) or model.vectors is None or not model.coef.size:
        width = getattr(theirs, "n_features_in_", None) or theirs.shape_fit_[-1]
        return np.random.default_rng(0).random((np.clip(2**20 // width, 1, MOST_ROWS), width))
    n_vectors = model.coef.shape[1]
    rows = np.linspace(0, n_vectors - 1, min(n_vectors, MOST_ROWS)).astype(np.intp)
    X = _safe_indexing(model.vectors, rows)
    if not sp.issparse(X) or model.function.call:
        return X
    if model.function.name == "chi2":  # scikit-learn's chi2 kernel takes only dense rows
        return X.toarray()
    return sp.csr_array((X.data, X.indices.astype(np.int32), X.indptr.astype(np.int32)), X.shape)


def _tolerance(ours: Any, values: Floats) -> float:
    # Values near zero are still sums of larger terms, and carry the rounding of those.
    terms = abs(ours.dual_coef_).sum() if isinstance(model_of(ours), Model) else 0
    offset = abs(getattr(ours, "offset_", np.zeros(1))).max()
    return float(TOLERANCE * (abs(values).max() + TOLERANCE * (terms + offset)))


def _run(theirs: Any, method: str, X: Any) -> Any:
    try:
        return getattr(theirs, method)(X)
    except (AttributeError, TypeError, ValueError) as error:
        _refuse(theirs, f"scikit-learn's {method} fails with: {error}")


def _require_close(ours: Any, what: str, found: Floats, expected: Floats, limit: float) -> None:
    error = abs(found - expected).max() if found.shape == expected.shape else np.inf
    if not error <= limit:
        advice, model = "", model_of(ours)
        if isinstance(model, Model) and rounding_in_plain_form(model) > limit / 100:
            advice = ", since its linear kernel loses digits far from the origin. Centre X first"
        _refuse(ours, f"the {what} differ by up to {error:.3g}{advice}")


def _refuse(estimator: Any, cause: str) -> NoReturn:
    raise ValueError(
        f"This {type(estimator).__name__} does not predict the same in mltk and in scikit-learn "
        f"{sklearn.__version__}: {cause}."
    )
