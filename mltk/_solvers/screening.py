"""A label needs only the signs of decision values, which float32 settles for most rows."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from .arrays import Floats, Indices
from .kernels.error_bounds import FLOAT32_ROUNDOFF
from .kernels.tiled_kernel import TiledKernel
from .model import Model, pairs_of_classes
from .multiclass import winners

LEAST_ROWS, LEAST_WORK = 512, 1e8  # less work, in multiply-adds, does not repay the checks
LEAST_WORK_PER_VALUE = 5000  # since every decision value has to be checked
TRIAL_ROWS = 96
# float32 costs half of float64 or less, and it is wasted on the rows that it does not settle.
LEAST_SETTLED_SHARE = 0.6
MARGIN = 1.001  # on the bound of float32, which also covers the error of float64


def screened_sums(
    model: Model, kernel: TiledKernel, sums_of: Callable[[Indices, bool], Floats]
) -> Floats:
    """Decision values without their intercepts, only as accurate as the labels need.

    `sums_of(rows, precise)` computes them for some of the kernel's targets.
    """
    rows = np.arange(kernel.n_targets)
    if not _has_cheaper_float32(kernel):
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


def _has_cheaper_float32(kernel: TiledKernel) -> bool:
    tiler = kernel.tiler
    return type(kernel) is TiledKernel and kernel.suits_float32 and tiler.work < tiler.precise_work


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
