"""The two classifiers."""

from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if

from .._solvers import Floats, Indices, Matrix, Model, one_vs_rest_scores, probabilities, winners
from ._base import KernelParameter, KernelSVM, fit_kernel_svm, from_values
from ._docstrings import documented
from ._task import wants_probabilities


def _offers_probabilities(estimator: "BaseClassifier") -> bool:
    if not wants_probabilities(estimator):
        raise AttributeError("predict_proba is not available when probability=False.")
    return True


def _public_values(estimator: Any, model: Model, values: Floats) -> Floats:
    if model.n_classes == 2:
        return np.asarray(-values[0])
    if estimator.decision_function_shape == "ovo":
        return values.T.copy()
    return one_vs_rest_scores(values, model.n_classes)


def _winners(estimator: Any, model: Model, values: Floats) -> Indices:
    if estimator.break_ties and estimator.decision_function_shape == "ovo":
        raise ValueError("break_ties must be False when decision_function_shape is 'ovo'.")
    if estimator.break_ties and model.n_classes > 2:
        return np.asarray(one_vs_rest_scores(values, model.n_classes).argmax(axis=1))
    return winners(model, values)


class BaseClassifier(ClassifierMixin, KernelSVM):
    """A machine per pair of classes."""

    @documented
    def fit(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        {training_rows}
        y : array-like of shape (n_samples,)
            Their labels.
        {sample_weight}

        {fit_results}
        """
        fit_kernel_svm(self, X, y, sample_weight)
        return self

    @documented
    def decision_function(self, X: Matrix) -> Floats:
        """Compute the decision values, in float64.

        Parameters
        ----------
        {new_rows}

        Returns
        -------
        values : ndarray of shape (n_samples,), (n_samples, n_classes) or (n_samples, n_pairs)
            With two classes, positive for ``classes_[1]``. With more, "ovo" gives each pair's
            value, positive for its first class, and "ovr" each class's votes, with ties ordered
            by its summed margins.
        """
        return from_values(self, X, partial(_public_values, self))

    @documented
    def predict(self, X: Matrix) -> NDArray[Any]:
        """Predict the class that wins the most pairs, whatever the probabilities say.

        Parameters
        ----------
        {new_rows}

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            Members of `classes_`.
        """
        positions = from_values(self, X, partial(_winners, self), for_labels=True)
        return np.asarray(self.classes_.take(positions))

    @available_if(_offers_probabilities)
    @documented
    def predict_proba(self, X: Matrix) -> Floats:
        """Estimate each class's probability. Needs ``probability=True`` at the fit.

        Parameters
        ----------
        {new_rows}

        Returns
        -------
        probabilities : ndarray of shape (n_samples, n_classes)
            In the order of `classes_`.
        """
        if not len(getattr(self, "probA_", [0])):
            raise NotFittedError(
                "predict_proba is not available when fitted with probability=False."
            )
        return from_values(self, X, probabilities)

    @available_if(_offers_probabilities)
    @documented
    def predict_log_proba(self, X: Matrix) -> Floats:
        """Estimate the logarithm of each class's probability. Needs ``probability=True``.

        Parameters
        ----------
        {new_rows}

        Returns
        -------
        log_probabilities : ndarray of shape (n_samples, n_classes)
            In the order of `classes_`.
        """
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(self.predict_proba(X)))


@documented
class SVC(BaseClassifier):
    """C-support vector classifier, one-vs-one for more than two classes.

    It finds LIBSVM's optimum, and certifies it in float64 or warns.

    Parameters
    ----------
    C : float, default=1.0
        The cost of violating the margin. Lower values regularise more.
    {kernel_parameters}
    {classifier_parameters}
    {solver_parameters}

    Attributes
    ----------
    {classifier_attributes}
    {common_attributes}

    Examples
    --------
    >>> from mltk.svm import SVC
    >>> SVC().fit([[0, 0], [0, 1], [3, 3], [3, 4]], ["a", "a", "b", "b"]).predict([[3, 2]])
    array(['b'], dtype='<U1')
    """

    _mltk_type = "c_svc"

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: KernelParameter = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool | str = False,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: dict[Any, float] | str | None = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: int | np.random.RandomState | None = None,
        n_threads: int | None = None,
        warm_start: bool = False,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.verbose = verbose
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state
        self.n_threads = n_threads
        self.warm_start = warm_start


@documented
class NuSVC(BaseClassifier):
    """nu-support vector classifier: `SVC` with a share of the rows in place of a cost.

    Parameters
    ----------
    nu : float, default=0.5
        In each class pair, at most this share of the weight violates the margin, and at least
        this share is on support vectors. It cannot exceed twice the smaller class's share.
    {kernel_parameters}
    {classifier_parameters}
    {solver_parameters}

    Attributes
    ----------
    {classifier_attributes}
    {common_attributes}

    Examples
    --------
    >>> from mltk.svm import NuSVC
    >>> NuSVC().fit([[0, 0], [0, 1], [3, 3], [3, 4]], [1, 1, 2, 2]).predict([[3, 2]])
    array([2])
    """

    _mltk_type = "nu_svc"

    def __init__(
        self,
        *,
        nu: float = 0.5,
        kernel: KernelParameter = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool | str = False,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: dict[Any, float] | str | None = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: int | np.random.RandomState | None = None,
        n_threads: int | None = None,
        warm_start: bool = False,
    ) -> None:
        self.nu = nu
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.verbose = verbose
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state
        self.n_threads = n_threads
        self.warm_start = warm_start
