"""Carry K @ beta from one solution to the start of the next, along a rising C.

Such a start is mostly the last solution times a number. Its gradient, and the certificate's later,
then need a pass over only the variables that differ, instead of over all support vectors.
"""

import numpy as np

from ..arrays import Floats
from ..kernels.kernel import Kernel
from .decomposition import Solver
from .problem import Problem, SavedProduct
from .starts import ROUNDING

LEAST_WORK = 1e7  # multiply-adds in a whole kernel matrix; below this, saving costs more time
NEGLIGIBLE = 1e-4  # of the solver's accuracy, so that the error stays small when C multiplies it
PASS_ROUNDINGS = 3  # of each term: one for scaling it, and two for its float64 product and sum


def save_product(problem: Problem, kernel: Kernel, solver: Solver) -> SavedProduct | None:
    """K @ beta at a finished solver's point, unless the problem is small."""
    if len(problem.rows) ** 2 * kernel.entry_work < LEAST_WORK:
        return None
    negligible = NEGLIGIBLE * solver.accuracy
    solver.gradient.recompute_all(negligible)
    gradient = np.asarray(solver.variables.gradient)
    cancellation = ROUNDING * np.max(abs(problem.linear) + abs(gradient))
    error = solver.gradient.base_error + negligible + cancellation
    return SavedProduct(np.array(solver.variables.beta), problem.linear - gradient, error)


def resume(problem: Problem, kernel: Kernel, solver: Solver) -> None:
    """Give a new solver a multiple of the saved product, if that is accurate and saves work."""
    last, start = problem.saved_product, problem.start
    if last is None or start is None or not last.beta.any():
        return
    growth, base = nearest_multiple(last.beta, start)
    beta_error = abs(base - growth * last.beta) + PASS_ROUNDINGS * np.spacing(abs(base))
    magnitude = np.asarray(kernel.magnitude)[problem.rows]
    error = growth * last.error + magnitude.max() * (magnitude * beta_error).sum()
    if error < solver.accuracy and np.count_nonzero(start - base) < np.count_nonzero(start):
        solver.gradient.rebase(base, growth * last.product, error)


def nearest_multiple(old: Floats, new: Floats) -> tuple[float, Floats]:
    """The median growth from `old` to `new`, and `old` times that, snapped to `new` where equal."""
    growth = float(np.median(abs(new[old != 0] / old[old != 0])))
    return growth, np.where(abs(new - growth * old) <= ROUNDING * abs(new), new, growth * old)
