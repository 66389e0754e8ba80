"""Carry K @ beta from one solution to the start of the next, along a rising C.

Such a start is mostly the last solution times a number. Its gradient, and the certificate's later,
then need a pass over only the variables that differ, instead of over all support vectors.
"""

import math

import numpy as np

from .. import costs
from ..arrays import Floats
from ..kernels import Kernel
from .decomposition import Solver
from .problem import ROUNDING, SavedProduct

# A saved product errs by at most this share of the solver's accuracy, since C will multiply it.
NEGLIGIBLE = 1e-4
PASS_ROUNDINGS = 3  # a term is rounded once to scale it, and twice in its product and sum


def least_size(kernel: Kernel) -> int:
    """The fewest variables for which saving the product pays."""
    return math.ceil(math.sqrt(costs.SAVE_PRODUCT / kernel.entry_work))


def save_product(solver: Solver) -> SavedProduct:
    """K @ beta at a finished solver's point."""
    negligible, variables = NEGLIGIBLE * solver.stopping.accuracy(), solver.variables
    solver.gradient.recompute_all(negligible)
    arrays = variables.beta, variables.gradient, solver.gradient.linear
    beta, gradient, linear = (np.asarray(each)[: variables.size] for each in arrays)
    cancellation = ROUNDING * np.max(abs(linear) + abs(gradient))
    error = solver.gradient.base_error + negligible + cancellation
    return SavedProduct(beta.copy(), linear - gradient, error)


def resume(last: SavedProduct | None, solver: Solver) -> None:
    """Give a new solver a multiple of the saved product, if that is accurate and saves work."""
    if last is None or not last.beta.any():
        return
    variables = solver.variables
    start, rows = (np.asarray(each)[: variables.size] for each in (variables.beta, variables.rows))
    growth, base = _nearest_multiple(last.beta, start)
    beta_error = abs(base - growth * last.beta) + PASS_ROUNDINGS * np.spacing(abs(base))
    magnitude = np.asarray(solver.gradient.kernel.magnitude)[rows]
    error = growth * last.error + magnitude.max() * (magnitude * beta_error).sum()
    if error < solver.stopping.accuracy() and np.count_nonzero(start - base) < np.count_nonzero(
        start
    ):
        solver.gradient.rebase(base, growth * last.product, error)


def _nearest_multiple(old: Floats, new: Floats) -> tuple[float, Floats]:
    """The median growth from `old` to `new`, and `old` times that, snapped to `new` where equal."""
    is_used = old != 0
    ratios = abs(new[is_used] / old[is_used])
    ratios.partition(len(ratios) // 2)  # np.median's overhead would show in a small fit
    growth = float(ratios[len(ratios) // 2])
    scaled = growth * old
    return growth, np.where(abs(new - scaled) <= ROUNDING * abs(new), new, scaled)
