"""Novelty and outlier detection."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import OutlierMixin

from .._solvers import Floats, Indices, Matrix
from ._base import KernelParameter, KernelSVM, fit_kernel_svm, from_values
from ._docstrings import documented


@documented
class OneClassSVM(OutlierMixin, KernelSVM):
    """Estimate the region that holds most of the data.

    A row on its boundary, to within the solver's accuracy, is an inlier.

    Parameters
    ----------
    nu : float, default=0.5
        At most this share of the weight is outside the region, and at least this share is on
        support vectors.
    {kernel_parameters}
    {solver_parameters}

    Attributes
    ----------
    offset_ : ndarray of shape (1,)
        ``decision_function = score_samples - offset_``. It is minus `intercept_`.
    {single_attributes}
    {common_attributes}

    Examples
    --------
    >>> from mltk.svm import OneClassSVM
    >>> OneClassSVM(nu=0.1).fit([[0.0], [0.4], [0.5], [1.0]]).predict([[0.0], [9.0]])
    array([ 1, -1])
    """

    _mltk_type = "one_class"

    def __init__(
        self,
        *,
        kernel: KernelParameter = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        nu: float = 0.5,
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
        self.nu = nu
        self.shrinking = shrinking
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter
        self.n_threads = n_threads
        self.warm_start = warm_start

    @documented
    def fit(self, X: Matrix, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        {training_rows}
        y : None
            Ignored.
        {sample_weight}

        {fit_results}
        """
        fit_kernel_svm(self, X, None, sample_weight)
        return self

    @documented
    def decision_function(self, X: Matrix) -> Floats:
        """Compute the decision values, in float64.

        Parameters
        ----------
        {new_rows}

        Returns
        -------
        values : ndarray of shape (n_samples,)
            Negative for outliers.
        """
        return from_values(self, X)

    @documented
    def score_samples(self, X: Matrix) -> Floats:
        """Compute the decision values before their offset.

        Parameters
        ----------
        {new_rows}

        Returns
        -------
        scores : ndarray of shape (n_samples,)
            Lower for rows that are less usual.
        """
        return np.asarray(self.decision_function(X) + self.offset_)

    @documented
    def predict(self, X: Matrix) -> Indices:
        """Tell inliers from outliers.

        Parameters
        ----------
        {new_rows}

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            1 for an inlier and -1 for an outlier.
        """
        values = from_values(self, X, for_labels=True)
        return np.where(values >= 0 if self._mltk_boundary_is_inside else values > 0, 1, -1)
