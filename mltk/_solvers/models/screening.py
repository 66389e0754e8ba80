"""A label needs only the signs of decision values, which float32 settles for most rows."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Indices
from ..kernels import FLOAT32_ROUNDOFF, Kernel
from .model import Model, pairs_of_classes
from .multiclass import winners

LEAST_ROWS = 512
TRIAL_ROWS = 96
# float32 costs half of float64 or less, and it is wasted on the rows that it does not settle.
LEAST_SETTLED_SHARE = 0.6
MARGIN = 1.001  # this factor on float32's bound covers the error of float64 too


def screened_sums(
    model: Model, kernel: Kernel, sums_of: Callable[[Indices, bool], Floats]
) -> Floats:
    """Decision values without their intercepts, only as accurate as the labels need.

    `sums_of(rows, precise)` computes them for some of the kernel's targets.
    """
    rows = np.arange(kernel.n_targets)
    if not (kernel.suits_float32 and kernel.entry_work < kernel.precise_entry_work):
        return sums_of(rows, True)
    weights = abs(model.coef_by_function()) @ np.asarray(kernel.magnitude)
    roundoff = MARGIN * FLOAT32_ROUNDOFF * np.asarray(kernel.roundoff)

    trial = np.arange(0, len(rows), max(1, len(rows) // TRIAL_ROWS))
    is_settled = _is_settled(model, sums_of(trial, False), weights, roundoff[trial])
    if is_settled.mean() < LEAST_SETTLED_SHARE:
        return sums_of(rows, True)
    sums = sums_of(rows, False)
    unsettled = np.flatnonzero(~_is_settled(model, sums, weights, roundoff))
    sums[:, unsettled] = sums_of(unsettled, True)
    return sums


def _is_settled(model: Model, sums: Floats, weights: Floats, roundoff: Floats) -> NDArray[np.bool_]:
    """Whether one class wins all its pairs, when a sum may err by weights[pair] * roundoff[row]."""
    values = sums + model.intercept[:, None]
    if len(values) == 1:
        return np.asarray(abs(values[0]) > weights[0] * roundoff)
    winner = winners(model, values)
    pairs = pairs_of_classes(model.n_classes)[winner].T
    signs = np.where(np.arange(len(pairs))[:, None] < winner, -1, 1)
    leads = signs * np.take_along_axis(values, pairs, axis=0)
    return np.asarray((leads > weights[pairs] * roundoff).all(axis=0))
