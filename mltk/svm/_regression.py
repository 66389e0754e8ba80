"""The two regressors."""

from typing import Self

from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from .._solvers import Floats, Matrix
from ._base import KernelParameter, KernelSVM, fit_kernel_svm, from_values
from ._docstrings import documented


class BaseRegressor(RegressorMixin, KernelSVM):
    """One machine, whose decision value is the prediction."""

    @documented
    def fit(self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        {training_rows}
        y : array-like of shape (n_samples,)
            Their targets.
        {sample_weight}

        {fit_results}
        """
        fit_kernel_svm(self, X, y, sample_weight)
        return self

    @documented
    def predict(self, X: Matrix) -> Floats:
        """Predict the targets, in float64.

        Parameters
        ----------
        {new_rows}

        Returns
        -------
        y : ndarray of shape (n_samples,)
            The predictions.
        """
        return from_values(self, X)


@documented
class SVR(BaseRegressor):
    """epsilon-support vector regression.

    Parameters
    ----------
    C : float, default=1.0
        The cost of an error beyond `epsilon`. Lower values regularise more.
    epsilon : float, default=0.1
        The largest error that costs nothing, in the units of y.
    {kernel_parameters}
    {solver_parameters}

    Attributes
    ----------
    {single_attributes}
    {common_attributes}

    Examples
    --------
    >>> from mltk.svm import SVR
    >>> SVR(kernel="linear", epsilon=0).fit([[0], [1], [2]], [1, 2, 3]).predict([[4]]).round(2)
    array([5.])
    """

    _mltk_type = "epsilon_svr"

    def __init__(
        self,
        *,
        kernel: KernelParameter = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        C: float = 1.0,
        epsilon: float = 0.1,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool | int = False,
        max_iter: int = -1,
        n_threads: int | None = None,
        warm_start: bool = False,
    ) -> None:
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.tol = tol
        self.C = C
        self.epsilon = epsilon
        self.shrinking = shrinking
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter
        self.n_threads = n_threads
        self.warm_start = warm_start


@documented
class NuSVR(BaseRegressor):
    """nu-support vector regression: `SVR` that finds its own epsilon.

    Parameters
    ----------
    nu : float, default=0.5
        At most this share of the weight lies outside the tube, and at least this share is on
        support vectors.
    C : float, default=1.0
        The cost of an error beyond the tube. Lower values regularise more.
    {kernel_parameters}
    {solver_parameters}

    Attributes
    ----------
    {single_attributes}
    {common_attributes}

    Examples
    --------
    >>> from mltk.svm import NuSVR
    >>> NuSVR(kernel="linear", C=10).fit([[0], [1], [2]], [1, 2, 3]).predict([[4]]).round(2)
    array([5.])
    """

    _mltk_type = "nu_svr"

    def __init__(
        self,
        *,
        nu: float = 0.5,
        C: float = 1.0,
        kernel: KernelParameter = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        tol: float = 1e-3,
        cache_size: float = 200,
        verbose: bool | int = False,
        max_iter: int = -1,
        n_threads: int | None = None,
        warm_start: bool = False,
    ) -> None:
        self.nu = nu
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.tol = tol
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter
        self.n_threads = n_threads
        self.warm_start = warm_start
