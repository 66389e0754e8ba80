"""LinearSVC, LinearSVR, and the least C at which an L1 model is not empty."""

from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.preprocessing import label_binarize
from sklearn.utils import check_X_y
from sklearn.utils.extmath import safe_sparse_dot
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from .._solvers import Floats, LinearTask, canonical
from ._docstrings import documented
from ._fitted import public_sparse
from ._linear_base import LinearSVM
from ._parameters import (
    L1_MIN_C_RULES,
    LINEAR_SVC_RULES,
    LINEAR_SVR_RULES,
    ParameterError,
    check_parameters,
)
from ._task import class_weights


@documented
class LinearSVC(ClassifierMixin, LinearSVM):
    """Linear support vector classification, for many rows or many features.

    It minimises ``penalty(w) + C * sum(loss)``, in which the intercept is penalised like a weight,
    and proves by the duality gap that it is within `tol` of the optimum.

    Parameters
    ----------
    penalty : {"l2", "l1"}, default="l2"
        ``w.w / 2``, or ``sum(abs(w))``, which sets weights to exactly zero and needs the squared
        hinge.
    loss : {"squared_hinge", "hinge"}, default="squared_hinge"
        The hinge is ``max(0, 1 - y f(x))``.
    multi_class : {"ovr", "crammer_singer"}, default="ovr"
        One problem per class against the rest, or one for all classes, which ignores `penalty`,
        `loss` and `dual`.
    class_weight : dict or "balanced", default=None
        A factor of C for each class. A one-vs-rest problem applies only that of its own class.
    {linear_parameters}

    Attributes
    ----------
    coef_ : ndarray of shape (1, n_features) for two classes, else (n_classes, n_features)
    intercept_ : ndarray of shape (1,) or (n_classes,), or 0.0 without `fit_intercept`
    classes_ : ndarray of shape (n_classes,)
    {linear_attributes}

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from mltk.svm import LinearSVC
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> model = LinearSVC().fit(X, y)
    >>> round(model.score(X, y), 2), bool(model.duality_gap_[0] <= model.tol)
    (0.96, True)
    """

    _rules = LINEAR_SVC_RULES

    def __init__(
        self,
        penalty: str = "l2",
        loss: str = "squared_hinge",
        *,
        dual: bool | str = "auto",
        tol: float = 1e-4,
        C: float = 1.0,
        multi_class: str = "ovr",
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: dict[Any, float] | str | None = None,
        verbose: int = 0,
        random_state: int | np.random.RandomState | None = None,
        max_iter: int = 1000,
        n_threads: int | None = None,
        warm_start: bool = False,
    ) -> None:
        self.penalty, self.loss, self.dual, self.tol, self.C = penalty, loss, dual, tol, C
        self.multi_class, self.class_weight = multi_class, class_weight
        self.fit_intercept, self.intercept_scaling = fit_intercept, intercept_scaling
        self.verbose, self.random_state, self.max_iter = verbose, random_state, max_iter
        self.n_threads, self.warm_start = n_threads, warm_start

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train on these rows and labels. A row's weight counts like that many copies of it."""
        return self._fit(X, y, sample_weight)

    def decision_function(self, X: Any) -> Floats:
        """A score per row and class; with two classes, one that is positive for the second."""
        values = self._values(X)
        return values.ravel() if values.ndim > 1 and values.shape[1] == 1 else values

    def predict(self, X: Any) -> NDArray[Any]:
        """The class with the highest score."""
        values = self.decision_function(X)
        winners = (values > 0).astype(np.intp) if values.ndim == 1 else values.argmax(axis=1)
        return self.classes_.take(winners)

    def sparsify(self) -> Self:
        """Store `coef_` as a CSR matrix, which is smaller when most weights are zero."""
        check_is_fitted(self)
        self.coef_ = public_sparse(sp.csr_array(self.coef_))
        return self

    def densify(self) -> Self:
        """Store `coef_` as an array, as `fit` does."""
        check_is_fitted(self)
        self.coef_ = self.coef_.toarray() if sp.issparse(self.coef_) else self.coef_
        return self

    def _check_combination(self) -> None:
        if self.multi_class == "crammer_singer":
            return
        if self.penalty == "l1" and self.loss == "hinge":
            raise _unsupported(self, "penalty='l1' needs loss='squared_hinge'")
        if self.penalty == "l1" and self.dual not in ("auto", False):
            raise _unsupported(self, "penalty='l1' needs dual='auto' or False")
        if self.loss == "hinge" and not self.dual:
            raise _unsupported(self, "loss='hinge' needs dual='auto' or True")

    def _task(self, y: NDArray[Any], weights: Floats, bias: float) -> LinearTask:
        self.classes_, labels = _encode(y)
        totals = np.bincount(labels, weights)
        factors = class_weights(self.class_weight, self.classes_, totals)
        if not ((factors > 0) & (totals > 0)).any():
            raise ValueError("Invalid input: every row has a sample weight or class weight of 0.")
        is_joint = self.multi_class == "crammer_singer"
        if is_joint and len(self.classes_) == 2:
            # The two weight vectors are opposite, and their difference solves the hinge at 2 C.
            return LinearTask(labels, 2 * weights, factors, bias, is_squared=False)
        is_squared, is_l1 = self.loss == "squared_hinge", self.penalty == "l1" and not is_joint
        return LinearTask(labels, weights, factors, bias, is_squared, is_l1, is_joint)


@documented
class LinearSVR(RegressorMixin, LinearSVM):
    """Linear support vector regression, for many rows or many features.

    It minimises ``w.w / 2 + C * sum(loss)``, in which the intercept is penalised like a weight,
    and proves by the duality gap that it is within `tol` of the optimum.

    Parameters
    ----------
    epsilon : float, default=0.0
        Errors up to this size cost nothing.
    loss : {"epsilon_insensitive", "squared_epsilon_insensitive"}, default="epsilon_insensitive"
        ``max(0, abs(y - f(x)) - epsilon)``, or its square.
    {linear_parameters}

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
    intercept_ : ndarray of shape (1,), or 0.0 without `fit_intercept`
    {linear_attributes}

    Examples
    --------
    >>> from mltk.svm import LinearSVR
    >>> model = LinearSVR(C=100).fit([[0], [1], [2], [3]], [1, 3, 5, 7])
    >>> model.predict([[10]]).round(1)
    array([21.])
    """

    _rules = LINEAR_SVR_RULES

    def __init__(
        self,
        *,
        epsilon: float = 0.0,
        tol: float = 1e-4,
        C: float = 1.0,
        loss: str = "epsilon_insensitive",
        fit_intercept: bool = True,
        intercept_scaling: float = 1.0,
        dual: bool | str = "auto",
        verbose: int = 0,
        random_state: int | np.random.RandomState | None = None,
        max_iter: int = 1000,
        n_threads: int | None = None,
        warm_start: bool = False,
    ) -> None:
        self.epsilon, self.tol, self.C, self.loss, self.dual = epsilon, tol, C, loss, dual
        self.fit_intercept, self.intercept_scaling = fit_intercept, intercept_scaling
        self.verbose, self.random_state, self.max_iter = verbose, random_state, max_iter
        self.n_threads, self.warm_start = n_threads, warm_start

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train on these rows and targets. A row's weight counts like that many copies of it."""
        return self._fit(X, y, sample_weight)

    def predict(self, X: Any) -> Floats:
        """The fitted value of each row."""
        return self._values(X)

    def _check_combination(self) -> None:
        if self.loss == "epsilon_insensitive" and not self.dual:
            raise _unsupported(self, "loss='epsilon_insensitive' needs dual='auto' or True")

    def _task(self, y: NDArray[Any], weights: Floats, bias: float) -> LinearTask:
        targets = np.asarray(y, dtype=float)
        if not np.isfinite(targets).all():  # an array of objects or strings can hide these
            raise ValueError("Input y contains NaN or infinity.")
        is_squared, epsilon = self.loss != "epsilon_insensitive", float(self.epsilon)
        return LinearTask(targets, weights, None, bias, is_squared, epsilon=epsilon)


def l1_min_c(
    X: Any,
    y: ArrayLike,
    *,
    loss: str = "squared_hinge",
    fit_intercept: bool = True,
    intercept_scaling: float = 1.0,
) -> float:
    """The value of C up to which an L1-penalised classifier has no weight but zeros.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
    y : array-like of shape (n_samples,)
        The classes. With more than two, the result is the least over the one-vs-rest problems.
    loss : {"squared_hinge", "log"}, default="squared_hinge"
        That of `LinearSVC`, or that of scikit-learn's `LogisticRegression`.
    fit_intercept : bool, default=True
    intercept_scaling : float, default=1.0
        As the classifier has them.

    Returns
    -------
    C : float
        For a fit without class or sample weights.

    Examples
    --------
    >>> from mltk.svm import l1_min_c
    >>> l1_min_c([[-1], [0], [4]], [0, 0, 1])
    0.1
    """
    values = {"loss": loss, "fit_intercept": fit_intercept, "intercept_scaling": intercept_scaling}
    check_parameters("l1_min_c", values, L1_MIN_C_RULES)
    X, labels = check_X_y(canonical(X), y, accept_sparse="csr", dtype=np.float64)
    check_classification_targets(labels)
    # Zero is optimal while no entry of the loss's gradient there, C * slope * X'y, exceeds 1.
    signs = label_binarize(labels, classes=np.unique(labels), neg_label=-1).T.astype(float)
    steepest = abs(safe_sparse_dot(signs, X)).max()
    if fit_intercept:
        steepest = max(steepest, intercept_scaling * abs(signs.sum(axis=1)).max())
    if steepest == 0:
        raise ValueError("Ill-posed l1_min_c calculation: every C gives zero weights on this data.")
    return float(1 / ((2 if loss == "squared_hinge" else 0.5) * steepest))


def _encode(y: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The sorted classes, and each row's position among them."""
    is_whole = y.dtype.kind in "biu" or (y.dtype.kind == "f" and (np.floor(y) == y).all())
    if not is_whole:  # the check takes as long as a small fit
        check_classification_targets(y)
    classes = np.unique(y)
    if len(classes) < 2:
        raise ValueError(f"The number of classes must be at least two; y has 1 class, {classes}.")
    labels = (y == classes[1]).astype(np.intp) if len(classes) == 2 else classes.searchsorted(y)
    return classes, labels


def _unsupported(estimator: LinearSVM, reason: str) -> ParameterError:
    return ParameterError(f"Unsupported set of arguments of {type(estimator).__name__}: {reason}.")
