"""Carry K @ beta from one solution to the start of the next, along a rising C.

Such a start is mostly the last solution times a number. Its gradient then follows without a pass
over the kernel, and with less rounding error, which spares the certificate most of its pass too.
"""

from typing import NamedTuple

import numpy as np

from .decomposition import Solver
from .problem import Floats, Problem
from .starts import ROUNDING


class Footprint(NamedTuple):
    """A point, its product with the kernel, and the most that each entry of that can be off."""

    beta: Floats
    product: Floats
    error: Floats


class Trail:
    """Where each of the problems on one kernel was last solved. They are told apart by rows."""

    def __init__(self) -> None:
        self._footprints: dict[bytes, Footprint] = {}

    def record(self, problem: Problem, solver: Solver) -> None:
        """Note where a solver has finished."""
        gradient = np.asarray(solver.variables.gradient)
        error = solver.gradient.error_bounds() + ROUNDING * (abs(problem.linear) + abs(gradient))
        self._footprints[problem.rows.tobytes()] = Footprint(
            np.array(solver.variables.beta), problem.linear - gradient, error
        )

    def resume(self, problem: Problem, solver: Solver, magnitude: Floats) -> None:
        """Hand a new solver what is known of its gradient. `magnitude` is the kernel's."""
        last, start = self._footprints.get(problem.rows.tobytes()), problem.start
        if last is None or start is None or not last.beta.any():
            return
        is_used = last.beta != 0
        growth = np.median(start[is_used] / last.beta[is_used])
        scaled = growth * last.beta
        known = np.where(abs(start - scaled) <= ROUNDING * abs(start), start, scaled)
        slip = abs(known - scaled) + np.spacing(abs(scaled))
        magnitude = magnitude[problem.rows]
        error = growth * last.error + magnitude * (magnitude * slip).sum()
        is_cheaper = np.count_nonzero(start != known) < np.count_nonzero(start)
        if is_cheaper and np.isfinite(error).all():
            solver.gradient.resume(known, growth * last.product, error)
