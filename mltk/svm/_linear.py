"""LinearSVC, LinearSVR, and the least C at which an L1 model is not empty."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import RegressorMixin
from sklearn.preprocessing import label_binarize
from sklearn.utils import check_X_y
from sklearn.utils.extmath import safe_sparse_dot
from sklearn.utils.multiclass import check_classification_targets

from .._solvers import Floats, canonical
from ._docstrings import documented
from ._linear_base import LinearSVM, fit_linear_svm, linear_values
from ._parameters import L1_MIN_C_RULES, check_parameters
from ._sklearn import sklearn_class

# Alone among scikit-learn's SVMs, this class is no abstract base class, so only inheritance passes
# `isinstance`. `fit` and the predictions are replaced; `sparsify` and `densify` are kept.
SklearnLinearSVC: Any = sklearn_class("LinearSVC")


@documented
class LinearSVC(LinearSVM, SklearnLinearSVC):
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

    _mltk_type = "linear_svc"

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
        fit_linear_svm(self, X, y, sample_weight)
        return self

    def decision_function(self, X: Any) -> Floats:
        """A score per row and class; with two classes, one that is positive for the second."""
        values = linear_values(self, X)
        return values.ravel() if values.ndim > 1 and values.shape[1] == 1 else values

    def predict(self, X: Any) -> NDArray[Any]:
        """The class with the highest score."""
        values = self.decision_function(X)
        winners = (values > 0).astype(np.intp) if values.ndim == 1 else values.argmax(axis=1)
        return np.asarray(self.classes_.take(winners))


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

    _mltk_type = "linear_svr"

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
        fit_linear_svm(self, X, y, sample_weight)
        return self

    def predict(self, X: Any) -> Floats:
        """The fitted value of each row."""
        return linear_values(self, X)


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
