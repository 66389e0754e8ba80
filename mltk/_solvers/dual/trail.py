"""Carry K @ beta from one solution to the start of the next, along a rising C.

Such a start is mostly the last solution times a number. Its gradient, and the certificate's later,
then need a pass over only the variables that differ, where they would need all support vectors.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from ..kernels.kernel import Kernel
from .decomposition import Solver
from .problem import Problem
from .starts import ROUNDING

LEAST_WORK = 1e7  # multiply-adds in a whole kernel; below, remembering costs more than it saves
NEGLIGIBLE = 1e-4  # of the solver's accuracy, which leaves an error room to grow with C
PASS_ROUNDINGS = 3  # of each term, in units of its spacing: for scaling it, and for a float64 pass


class Footprint(NamedTuple):
    """A point, its product with the kernel, and how far that may be from a fresh one."""

    beta: Floats
    product: Floats
    error: float


class Trail:
    """Where each of the problems on one kernel was last solved. They are told apart by rows."""

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._footprints: dict[bytes, Footprint] = {}

    def record(self, problem: Problem, solver: Solver) -> None:
        """Note where a solver has finished, unless the problem is small."""
        if len(problem.rows) ** 2 * self._kernel.entry_work < LEAST_WORK:
            return
        negligible = NEGLIGIBLE * solver.accuracy
        solver.gradient.recompute_all(negligible)
        gradient = np.asarray(solver.variables.gradient)
        cancellation = ROUNDING * np.max(abs(problem.linear) + abs(gradient))
        error = solver.gradient.base_error + negligible + cancellation
        self._footprints[problem.rows.tobytes()] = Footprint(
            np.array(solver.variables.beta), problem.linear - gradient, error
        )

    def resume(self, problem: Problem, solver: Solver) -> None:
        """Give a new solver a base, if there is one near enough."""
        last, start = self._footprints.get(problem.rows.tobytes()), problem.start
        if last is None or start is None or not last.beta.any():
            return
        growth, base = nearest_multiple(last.beta, start)
        slip = abs(base - growth * last.beta) + PASS_ROUNDINGS * np.spacing(abs(base))
        magnitude = np.asarray(self._kernel.magnitude)[problem.rows]
        error = growth * last.error + magnitude.max() * (magnitude * slip).sum()
        if error < solver.accuracy and np.count_nonzero(start - base) < np.count_nonzero(start):
            solver.gradient.rebase(base, growth * last.product, error)


def nearest_multiple(old: Floats, new: Floats) -> tuple[float, Floats]:
    """The factor by which most of `old` grew, and that multiple, as `new` where it rounds to it."""
    growth = float(np.median(abs(new[old != 0] / old[old != 0])))
    return growth, np.where(abs(new - growth * old) <= ROUNDING * abs(new), new, growth * old)
