"""Ranges for the SVM's parameters, chosen from the data."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor

from ..._solvers import KERNELS
from ..._solvers.dual import largest_feasible_nu
from ...svm import KernelSVM, LinearSVM, check_training, trainer_for
from .._data import Split, SplitData
from .._pipelines import innermost, nested_name
from .._plan import plan, tunable
from .scales import Scale, inputs_of_svm, scale_of_rows, scale_of_targets
from .space import MOST_PATHS, Axis, GridCell, Space

MEASURED_ROWS = 200  # The distances between this many rows set the scales.

# The coarse grids, as powers of two by which a parameter's unit is multiplied. They span the optima
# of the benchmarks' data sets.
COARSE_C = range(0, 11, 2)
COARSE_EPSILON = range(-3, -2)
COARSE_GAMMA = range(-5, 6, 2)
COARSE_PRODUCT_GAMMA = range(-5, 2, 2)  # larger values act as a huge C, or saturate
MARGIN = 10  # A climb may pass the coarse and the plausible values by this many doublings.
NU_SHARES = [*2 ** np.arange(-10, 0, 0.5), 0.85]  # shares of the largest feasible nu
COARSE_NU = range(16, 19, 2)  # the positions of a quarter and a half


def with_default_ranges(
    space: Space, estimator: Any, X: Any, y: Any, split: Split, rng: np.random.RandomState
) -> Space:
    """Add axes to each grid that has neither C nor gamma, and a cell for the SVM's own values."""
    grids, untuned, errors = list[Sequence[Axis]](), list[GridCell](), []
    own = estimator.get_params()
    for axes in space.grids:
        if any(axis.name.rpartition("__")[2] in ("C", "gamma") for axis in axes):
            grids.append(axes)
            continue
        for given in _choices(axes):
            positions = [axis.position_of(own.get(axis.name)) for axis in given]
            values = {a.name: a.values[at] for a, at in zip(given, positions, strict=True)}
            [group] = plan(estimator, {0: values})
            try:
                added = _default_axes(SplitData(X, y, split, group), rng)
            except Exception as error:  # the fits of this choice fail too, and are reported
                errors.append(error)
                added = []
            added = [(axis, value) for axis, value in added if axis.name not in values]
            grids.append([*given, *(axis for axis, _ in added)])
            if not all(value in axis.values for axis, value in added):
                added = [(axis.through(value), value) for axis, value in added]
                grids.append([*given, *(axis for axis, _ in added)])
            if added:
                positions += [axis.position_of(value) for axis, value in added]
                untuned.append(GridCell(len(grids) - 1, tuple(positions)))
    if errors and not untuned:
        raise errors[0]
    return Space(grids, untuned)


def _choices(axes: Sequence[Axis]) -> Iterable[Sequence[Axis]]:
    """A grid for each choice that is no number, since a kernel or a scaler changes the ranges."""
    parts = [[a] if a.is_ordered else [Axis.of(a.name, [each]) for each in a.values] for a in axes]
    return product(*parts) if math.prod(map(len, parts)) <= MOST_PATHS else [axes]


def _default_axes(split: SplitData, rng: np.random.RandomState) -> list[tuple[Axis, float]]:
    """An axis around the data's scale for each parameter that matters, with the SVM's own value."""
    prefix, svm = innermost(split.group.estimator)
    if not isinstance(svm, KernelSVM | LinearSVM):
        return []
    X, targets, weights = inputs_of_svm(split, prefix, svm)
    kernel = getattr(svm, "kernel", "linear")
    data = check_training(svm, X, targets[0], weights)
    rows, names, axes = np.flatnonzero(data.weights), tunable(svm), []
    size, narrowest = scale_of_rows(kernel, data.X, np.sort(rng.permutation(rows)[:MEASURED_ROWS]))
    spread = scale_of_targets(targets, data.weights) if is_regressor(svm) else Scale()
    if "C" in names:
        y = Scale() if getattr(svm, "loss", "") == "squared_epsilon_insensitive" else spread
        # Larger kernel values or weights act as a larger C. A gamma keeps those values near 1.
        K, weight = Scale() if "gamma" in names else size, data.weights[rows].mean()
        unit = y.typical / K.typical / weight
        # A narrow column beside a wide one hardly changes the kernel, so it needs a large C.
        C = Scale(y.least / K.most / weight, unit, 64 * unit * size.typical / narrowest)
        axes.append((_powers_of_two("C", C, COARSE_C, 2), svm.C))
    if "epsilon" in names:
        epsilon = Scale(spread.least / 16, spread.typical, spread.most / 8)
        axes.append((_powers_of_two("epsilon", epsilon, COARSE_EPSILON, 1), svm.epsilon))
    if "gamma" in names:
        gamma, coarse = Scale(1 / size.most / 4, 1 / size.typical, 4 / size.least), COARSE_GAMMA
        if KERNELS[kernel].measure == "product":
            gamma, coarse = gamma._replace(most=gamma.typical), COARSE_PRODUCT_GAMMA
        own = trainer_for(svm, data).function.gamma
        axes.append((_powers_of_two("gamma", gamma, coarse, 1), own))
    if "nu" in names:
        task, largest = trainer_for(svm, data).task, 1.0
        if is_classifier(svm):
            largest = largest_feasible_nu(np.bincount(task.y, task.row_weights).astype(float))
        values = [float(f"{each * largest:.3g}") for each in NU_SHARES]
        axes.append((Axis("nu", values, COARSE_NU), svm.nu if svm.nu < largest else values[-1]))
    return [(replace(axis, name=nested_name(prefix, axis.name)), own) for axis, own in axes]


def _powers_of_two(name: str, scale: Scale, coarse: range, step: int) -> Axis:
    """Powers of two in steps of `step`, with the coarse ones counted from the typical value."""
    logs = (math.log2(min(max(each, 1e-270), 1e270)) for each in scale)
    least, unit, most = (step * math.floor(each / step + 0.5) for each in logs)
    low = min(coarse[0], least - unit)
    powers = range(low - MARGIN, max(coarse[-1], most - unit) + MARGIN + 1, step)
    positions = range(powers.index(coarse[0]), powers.index(coarse[-1]) + 1, coarse.step // step)
    plausible = range(powers.index(low), len(powers) - MARGIN // step)
    return Axis(name, [2.0 ** (unit + power) for power in powers], positions, True, plausible)
