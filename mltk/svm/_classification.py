"""The two classifiers."""

from collections.abc import Callable
from decimal import ROUND_DOWN, Context
from functools import partial
from typing import Any

import numpy as np

from .._solvers.arrays import Floats, Indices
from .._solvers.dual.formulations import c_classification, largest_feasible_nu, nu_classification
from .._solvers.dual.problem import Problem
from ._classes import Classes
from ._classifier import BaseClassifier
from ._docstrings import documented
from ._kernels import KernelParameter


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

    def _formulation(self, classes: Classes, cost: Floats) -> Callable[[Indices, Indices], Problem]:
        return partial(c_classification, cost=cost)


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

    def _formulation(self, classes: Classes, cost: Floats) -> Callable[[Indices, Indices], Problem]:
        totals = np.array([cost[rows].sum() for rows in classes.members if len(rows)])
        if self.nu > (largest := largest_feasible_nu(totals)):
            raise ValueError(
                f"The specified nu is infeasible: for classes of these sizes and weights, it can "
                f"be at most {_rounded_down(largest)}. Got {self.nu}."
            )

        def between(positive: Indices, negative: Indices) -> Problem:
            if len(positive) and len(negative):
                return nu_classification(positive, negative, cost, self.nu)
            return c_classification(positive, negative, cost)  # a constant, for the class present

        return between


def _rounded_down(limit: float) -> float:
    """To six digits, so that the number in the message works."""
    return float(Context(prec=6, rounding=ROUND_DOWN).create_decimal(limit))
