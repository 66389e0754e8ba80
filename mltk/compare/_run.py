"""Fit both libraries to one problem, and measure them."""

import math
from collections.abc import Callable
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils import _safe_indexing, gen_batches

from .._solvers import Matrix, count_rows
from .._solvers.rows import features_in_use, renumbered
from ..svm import (
    SVC,
    SVR,
    KernelSVM,
    LinearSVM,
    NuSVC,
    NuSVR,
    OneClassSVM,
    check_new_rows,
    check_training,
    sklearn_class,
)
from ._comparison import Comparison
from ._gram import BATCH_VALUES
from ._optimality import dual_solutions

NOT_FOR_LIBSVM = ("n_threads", "warm_start", "verbose", "probability")


def compare_with_libsvm(
    estimator: SVC | NuSVC | OneClassSVM | SVR | NuSVR | Pipeline,
    X: Matrix,
    y: ArrayLike | None = None,
    X_test: Matrix | None = None,
) -> Comparison:
    """Fit mltk and LIBSVM with the same settings, and check each against the other.

    Objectives and KKT violations are recomputed in float64, by code that shares nothing with
    either solver. LIBSVM is the copy inside scikit-learn. It can take far longer than mltk, and
    Ctrl-C takes effect only when its fit ends.

    Parameters
    ----------
    estimator : SVC, NuSVC, OneClassSVM, SVR, NuSVR or Pipeline
        The settings. It is not changed. `probability` is left off: it has no part in the solution.
        A pipeline's earlier steps are fitted once, and both solvers get their output.
    X : array-like or sparse matrix
        The training rows, as for the estimator's `fit`.
    y : array-like of shape (n_samples,), optional
        Their labels or targets. Only `OneClassSVM` needs none.
    X_test : array-like or sparse matrix, optional
        The rows on which to compare decision values and predictions. The default is X.

    Returns
    -------
    comparison : Comparison
        The figures and the verdict.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from mltk.compare import compare_with_libsvm
    >>> from mltk.svm import SVC
    >>> compare_with_libsvm(SVC(), *load_iris(return_X_y=True)).verdict
    'mltk and LIBSVM agree within the tolerance, 0.001.'
    """
    if isinstance(estimator, Pipeline):
        _twin_of(estimator)
        return compare_with_libsvm(*_at_last_step(clone(estimator), X, y, X_test))
    twin = _twin_of(estimator)
    ours = clone(estimator)
    if is_classifier(ours):
        ours.set_params(probability=False)
    data, checker = check_training(ours, X, y), clone(ours)
    vars(checker).update(data.features)  # so that bad test rows are refused before the fits
    X, y, X_test = data.X, data.y, check_new_rows(checker, X if X_test is None else X_test)

    fit_time = {"mltk": _timed(partial(ours.fit, X, y))[1]}
    theirs, weights = _same_problem(twin, ours, y)
    their_X, their_X_test = (X, X_test) if callable(ours.kernel) else _for_libsvm(X, X_test)
    try:
        fit_time["libsvm"] = _timed(partial(theirs.fit, their_X, y, sample_weight=weights))[1]
    except ValueError as error:
        raise ValueError(f"mltk fits this problem, but LIBSVM does not: {error}") from error

    models, row_weights = {"mltk": ours, "libsvm": theirs}, 1.0 if weights is None else weights
    solved = {name: [*dual_solutions(models[name], their_X, y, row_weights)] for name in models}
    return Comparison(
        fit_time=fit_time,
        objective={name: sum(each.objective for each in solved[name]) for name in models},
        kkt_violation={name: max(each.violation() for each in solved[name]) for name in models},
        n_support={name: len(model.support_) for name, model in models.items()},
        n_common_support=len(np.intersect1d(ours.support_, theirs.support_)),
        tol=ours.tol,
        **_compare_predictions(ours, theirs, X_test, their_X_test, y),
    )


def _at_last_step(pipeline: Pipeline, X: Any, y: Any, X_test: Any) -> tuple[Any, Any, Any, Any]:
    """The last step, and the data as it arrives there."""
    for _, step in pipeline.steps[:-1]:
        if hasattr(step, "fit_resample"):  # imbalanced-learn's samplers see training rows only
            X_test = X if X_test is None else X_test
            X, y = step.fit_resample(X, y)
        elif step not in (None, "passthrough"):
            X = make_pipeline(step, "passthrough").fit_transform(X, y)
            X_test = None if X_test is None else step.transform(X_test)
    return pipeline.steps[-1][1], X, y, X_test


def _twin_of(estimator: Any) -> Any:
    """The class of scikit-learn's that solves the same problem as an estimator or its last step."""
    if isinstance(estimator, Pipeline):
        return _twin_of(estimator.steps[-1][1])
    if isinstance(estimator, LinearSVM):
        raise TypeError(
            f"{type(estimator).__name__} solves a problem that LIBSVM does not. Its duality_gap_ "
            "bounds its distance from the optimum; or compare an SVC or SVR with kernel='linear'."
        )
    kinds = SVC, NuSVC, OneClassSVM, SVR, NuSVR
    twins = [sklearn_class(kind.__name__) for kind in kinds if isinstance(estimator, kind)]
    if not twins:
        raise TypeError(
            f"compare_with_libsvm needs an estimator of mltk.svm that LIBSVM has too (SVC, NuSVC, "
            f"OneClassSVM, SVR or NuSVR), not a "
            f"{type(estimator).__module__}.{type(estimator).__name__}."
        )
    kernel = estimator.kernel
    if kernel in ("laplacian", "chi2", "tanimoto"):
        raise ValueError(
            f"LIBSVM has no kernel {kernel!r}. Compare on its matrix, with kernel='precomputed'."
        )
    return twins[0]


def _same_problem(twin: Any, ours: KernelSVM, y: NDArray[Any]) -> tuple[Any, NDArray[Any] | None]:
    """LIBSVM's estimator for the problem that ours has solved, and its sample weights."""
    theirs = twin()
    shared = theirs.get_params().keys() - NOT_FOR_LIBSVM
    theirs.set_params(**{name: getattr(ours, name) for name in shared} | {"gamma": ours.gamma_})
    theirs.random_state = 0  # with None, even a regression's fit draws from NumPy's global state
    if not is_classifier(ours):
        return theirs, None
    if not ours.class_weight_.all():
        raise ValueError("LIBSVM mislabels classes when one has no weight. Leave out its rows.")
    # As sample weights, because LIBSVM's nu-SVC ignores class weights.
    weights = ours.class_weight_[np.searchsorted(ours.classes_, y)]
    return theirs.set_params(class_weight=None), weights


def _for_libsvm(X: Matrix, X_test: Matrix) -> tuple[Matrix, Matrix]:
    """Both dense, or both sparse with 32-bit indices and only the features in use."""
    if not sp.issparse(X):
        return X, X_test.toarray() if sp.issparse(X_test) else X_test
    X_test = sp.csr_array(X_test)
    used = features_in_use(X, X_test)
    X, X_test = renumbered(X, used), renumbered(X_test, used)
    for A in (X, X_test):
        A.indices, A.indptr = A.indices.astype(np.int32), A.indptr.astype(np.int32)
    return X, X_test


def _compare_predictions(
    ours: KernelSVM, theirs: Any, X: Any, their_X: Any, y: NDArray[Any]
) -> dict[str, Any]:
    our_answers, our_time = _timed(partial(ours.predict, X))
    their_answers, their_time = _timed(partial(theirs.predict, their_X))
    if is_regressor(ours):
        gap, size = abs(our_answers - their_answers).max(), np.ptp(y.astype(float)) or 1.0
    else:
        gap, size = _decision_gap(ours, theirs, X, their_X)
    # An error in the objective is the square of the error in the decision function.
    allowed = math.sqrt(ours.tol) * size
    if is_regressor(ours):
        is_equal = abs(our_answers - their_answers) <= allowed
    else:
        is_equal = our_answers == their_answers
    return {
        "predict_time": {"mltk": our_time, "libsvm": their_time},
        "decision_gap": float(gap),
        "allowed_gap": float(allowed),
        "equal_predictions": float(is_equal.mean()),
    }


def _decision_gap(ours: KernelSVM, theirs: Any, X: Any, their_X: Any) -> tuple[float, float]:
    """The largest gap, and the largest decision value, which counts as at least the margin."""
    gap, size = 0.0, 1.0 if is_classifier(ours) else abs(ours.intercept_[0])
    if is_classifier(ours):
        for model in (ours, theirs):
            model.set_params(decision_function_shape="ovo")
    for rows in gen_batches(count_rows(X), max(1, BATCH_VALUES // len(ours.intercept_))):
        values = ours.decision_function(_safe_indexing(X, rows))
        their_values = theirs.decision_function(_safe_indexing(their_X, rows))
        gap = np.maximum(gap, abs(values - their_values).max())
        size = max(size, np.minimum(abs(values), abs(their_values)).max())
    return gap, size


def _timed(call: Callable[[], Any]) -> tuple[Any, float]:
    start = perf_counter()
    return call(), perf_counter() - start
