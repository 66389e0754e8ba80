"""The linear system behind each step of the interior-point method."""

import math

import numpy as np
from numpy.typing import NDArray

from ...arrays import Floats
from .hessians import Hessian
from .subproblem import Subproblem

RIDGE_ROUNDINGS = 4  # times the square root of the size: more curvature than rounding takes away
RIDGE_GROWTH = 100
MOST_RIDGE = 1e-5  # of K's diagonal; a matrix that needs more is indefinite
LARGEST_PART = 0.8  # of the rows; a larger block saves too little to pay for an inexact step


class NewtonSystem:
    """(K + D) step + shifts[groups] = right, for a diagonal D and given sums of the step.

    Variables that share a row are merged, so the factor has one row for them all. Rows whose
    variables have settled near their bounds stay out of it: D alone gives their step.
    """

    def __init__(self, problem: Subproblem, hessian: Hessian) -> None:
        self._problem, self._hessian = problem, hessian
        self._ridge = RIDGE_ROUNDINGS * np.finfo(float).eps * math.sqrt(len(problem.rows))
        # The total and the second sum. With both sums, rows shared between the groups would make
        # the two equations nearly the same.
        self._sums = (problem.groups >= np.arange(problem.groups.max() + 1)[:, None]).astype(float)

    def factorise(self, diagonal: Floats, is_settled: NDArray[np.bool_]) -> bool:
        """Return whether K + D is positive definite, or is so but for rounding."""
        problem = self._problem
        is_moving = (~is_settled).astype(float)
        in_block = problem.row_sums(is_moving) > 0
        # Without any of a group's variables, nothing would determine its shift.
        if in_block.mean() > LARGEST_PART or not problem.group_sums(is_moving).all():
            in_block[:] = True
        self.block, self._is_coupled = np.flatnonzero(in_block), in_block[problem.rows]
        while self._ridge < MOST_RIDGE:
            self._weights = 1 / (diagonal + self._ridge * problem.curvature)
            row_weights = problem.row_sums(self._weights)
            self._shares = self._weights / row_weights[problem.rows]
            if self._hessian.factorise(self.block, 1 / row_weights[self.block]):
                self._responses = self._solve_coupled(self._sums)
                return True
            self._ridge *= RIDGE_GROWTH
        return False

    def solve(self, right: Floats, sums: Floats) -> tuple[Floats, Floats]:
        """The step, and each group's shift."""
        problem = self._problem
        step = np.where(self._is_coupled, 0, self._weights * right)
        if step.any():
            right = right - self._hessian.multiply(problem.row_sums(step))[problem.rows]
        step += self._solve_coupled(right[None])[0]
        schur = np.einsum("av,bv->ab", self._sums, self._responses)
        excess = (self._sums * step).sum(axis=1) - sums[::-1].cumsum()[::-1]
        shifts = _solve_small(schur, excess)
        return step - (shifts[:, None] * self._responses).sum(axis=0), shifts.cumsum()

    def _solve_coupled(self, rights: Floats) -> Floats:
        """Multiply each row by the inverse of K + D on the block. Other variables get zero."""
        problem = self._problem
        merged = np.array([problem.row_sums(self._shares * right) for right in rights])
        totals = np.zeros_like(merged)
        totals[:, self.block] = self._hessian.solve(merged[:, self.block])
        steps = self._weights * (rights - merged[:, problem.rows])
        totals -= [problem.row_sums(step) for step in steps]  # zero, but for cancellation
        return (steps + self._shares * totals[:, problem.rows]) * self._is_coupled


def _solve_small(matrix: Floats, right: Floats) -> Floats:
    """Solve one or two equations. A singular system gives values that are not finite."""
    if len(right) == 1:
        return np.asarray(right / matrix[0])
    (a, b), (c, d) = matrix
    numerators = np.array([d * right[0] - b * right[1], a * right[1] - c * right[0]])
    return np.asarray(numerators / (a * d - b * c))
