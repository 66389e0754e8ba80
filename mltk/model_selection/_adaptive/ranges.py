"""Ranges for the SVM's parameters, chosen from the data."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import joblib
import numpy as np
import scipy.sparse as sp
from sklearn.base import is_classifier, is_regressor
from sklearn.utils import _safe_indexing

from ..._solvers import KERNELS, largest_feasible_nu, measures_between
from ...svm import (
    KernelSVM,
    LinearSVM,
    TrainingData,
    check_training,
    trainer_for,
)
from .._data import Split, SplitData
from .._pipelines import innermost, nested_name
from .._plan import plan, tunable, with_parameters
from .space import Axis, Cell, Space

MEASURED_ROWS = 200  # whose distances set the scale of gamma

# The coarse grids, as powers of two by which a parameter's unit is multiplied. They span the optima
# of the benchmarks' data sets.
COARSE_C = range(0, 11, 2)
COARSE_EPSILON = range(-3, -2)
COARSE_GAMMA = range(-5, 6, 2)
COARSE_PRODUCT_GAMMA = range(-5, 2, 2)  # larger values act as a huge C, or saturate
MARGIN = 10  # powers of two, by which a climb may pass the coarse and the plausible values
NU_SHARES = [*2 ** np.arange(-10, 0, 0.5), 0.85]  # of the largest feasible nu
COARSE_NU = range(16, 19, 2)  # the positions of a quarter and a half


class Scale(NamedTuple):
    """A quantity's typical size in the data, and its extremes."""

    least: float
    typical: float
    most: float


def with_default_ranges(
    space: Space, estimator: Any, X: Any, y: Any, split: Split, rng: np.random.RandomState
) -> Space:
    """Add axes to each grid that has neither C nor gamma, and the SVM's own values as a cell.

    Such a grid is divided by its choices, since a kernel or a scaler changes what values suit.
    """
    grids, untuned, errors = list[Sequence[Axis]](), list[Cell](), []
    own_values = estimator.get_params()
    for axes in space.grids:
        divided = []
        for given in _choices(axes):
            middle = {axis.name: _nearest_own(axis, own_values) for axis in given}
            [group] = plan(estimator, {0: middle})
            name, svm = innermost(group.estimator)
            is_tuned = {nested_name(name, "C"), nested_name(name, "gamma")} & set(middle)
            try:
                is_due = isinstance(svm, KernelSVM | LinearSVM) and not is_tuned
                seen = _as_seen_by_svm(SplitData(X, y, split, group), name, svm) if is_due else None
            except Exception as error:  # the fits of this choice fail too, and are reported
                errors.append(error)
                seen = None
            pairs = _default_axes(svm, *seen, rng) if seen else []
            pairs = [(replace(axis, name=nested_name(name, axis.name)), own) for axis, own in pairs]
            divided.append((given, middle, [pair for pair in pairs if pair[0].name not in middle]))
            if is_tuned:
                break
        if not any(added for *_, added in divided):
            grids.append(axes)
            continue
        for given, middle, added in divided:
            grids.append([*given, *(axis for axis, _ in added)])
            if added:
                untuned.append(_add_untuned(grids, given, middle, added))
    if errors and not untuned:
        raise errors[0]
    return Space(grids, untuned)


def _choices(axes: Sequence[Axis]) -> Iterator[Sequence[Axis]]:
    """The axes, with those that are not numeric narrowed to one value in every possible way."""
    return product(
        *([a] if a.is_ordered else [Axis.of(a.name, [value]) for value in a.values] for a in axes)
    )


def _nearest_own(axis: Axis, own_values: Any) -> Any:
    """The estimator's own value if a numeric axis has it, and otherwise the axis's middle one."""
    own = own_values.get(axis.name)
    return own if axis.is_ordered and own in axis.values else axis.values[len(axis.values) // 2]


def _add_untuned(
    grids: list[Sequence[Axis]],
    given: Sequence[Axis],
    middle: Any,
    added: Sequence[tuple[Axis, float]],
) -> Cell:
    """The cell of the SVM's own values: in the last grid, or in a copy shifted to hold them."""
    if not all(own in axis.values for axis, own in added):
        grids.append([*given, *(axis.through(own) for axis, own in added)])
    values = [*middle.values(), *(own for _, own in added)]
    positions = (
        axis.values.index(value) if axis.is_ordered else 0
        for axis, value in zip(grids[-1], values, strict=True)
    )
    return Cell(len(grids) - 1, tuple(positions))


def _as_seen_by_svm(data: SplitData, name: str, svm: Any) -> tuple[TrainingData, list[Any]]:
    """The validated arguments of the SVM's first `fit`, and the targets of all its fits."""
    first, targets = list[Any](), []

    class Probe(type(svm)):  # type: ignore[misc]
        def fit(self, X: Any, y: Any = None, sample_weight: Any = None, **params: Any) -> Any:
            first[:] = first or (X, y, sample_weight)
            targets.append(y)
            return self

    probe = with_parameters(svm, {})
    probe.__class__ = Probe
    whole = with_parameters(data.group.estimator, {name: probe}) if name else probe
    X, y, params = data.raw_training_arguments()
    try:
        with joblib.parallel_config(backend="sequential"):
            whole.fit(X, y, **params)
    except Exception:
        if not first:  # a later failure only means that a wrapper asked the probe to predict
            raise
    if not first:
        raise ValueError(f"{type(whole).__name__} did not fit its SVM. Give values for C or gamma.")
    return check_training(svm, *first), targets


def _default_axes(
    svm: Any, data: TrainingData, targets: Sequence[Any], rng: np.random.RandomState
) -> list[tuple[Axis, float]]:
    """An axis around the data's scale for each parameter that matters, with the SVM's own value."""
    rows, names, axes = np.flatnonzero(data.weights), tunable(svm), []
    few = np.sort(rng.permutation(rows)[:MEASURED_ROWS])
    size = _measures(svm, data.X, few)
    spread = _spreads(data, targets) if is_regressor(svm) else Scale(1, 1, 1)
    if "C" in names:
        # Larger kernel values or weights act as a larger C. A gamma keeps those values near 1.
        unit = 1 / ((1 if "gamma" in names else size.typical) * data.weights[rows].mean())
        y = Scale(1, 1, 1) if getattr(svm, "loss", "") == "squared_epsilon_insensitive" else spread
        least = unit * y.least * (1 if "gamma" in names else size.typical / size.most)
        # A narrow column beside a wide one hardly changes the kernel, so it needs a large C.
        most = unit * y.most * 64 * size.typical / _narrowest_column(svm, data.X, few)
        axes.append((_powers_of_two("C", Scale(least, unit * y.typical, most), COARSE_C, 2), svm.C))
    if "epsilon" in names:
        epsilon = Scale(spread.least / 16, spread.typical, spread.most / 8)
        axes.append((_powers_of_two("epsilon", epsilon, COARSE_EPSILON, 1), svm.epsilon))
    if "gamma" in names:
        gamma, coarse = Scale(1 / size.most / 4, 1 / size.typical, 4 / size.least), COARSE_GAMMA
        if KERNELS[svm.kernel].measure == "product":
            gamma, coarse = gamma._replace(most=gamma.typical), COARSE_PRODUCT_GAMMA
        axes.append(
            (
                _powers_of_two("gamma", gamma, coarse, 1),
                2.0 ** round(math.log2(trainer_for(svm, data).function.gamma or 1)),
            )
        )
    if "nu" in names:
        largest = _largest_nu(svm, data)
        values = [float(f"{each * largest:.3g}") for each in NU_SHARES]
        axes.append((Axis("nu", values, COARSE_NU), svm.nu if svm.nu < largest else values[-1]))
    return axes


def _measures(svm: Any, X: Any, rows: Any) -> Scale:
    """Half the distances between these rows, in the kernel's own measure.

    For a kernel of dot products they are squared lengths. The median ignores far outliers.
    """
    kernel = getattr(svm, "kernel", "linear")
    if callable(kernel) or kernel == "precomputed":
        few = _safe_indexing(X, rows)
        K = kernel(few, few) if callable(kernel) else few[:, rows]
        K = K.toarray() if sp.issparse(K) else np.asarray(K)
        return _scale_of((K.diagonal()[:, None] + K.diagonal() - 2 * K) / 2)
    measure = "distance" if kernel == "linear" else KERNELS[kernel].measure
    measures = measures_between(X[rows], X[rows], measure)
    return _scale_of(measures.diagonal() if measure == "product" else measures / 2)


def _narrowest_column(svm: Any, X: Any, rows: Any) -> float:
    """The least that any varying column can add to the distance between these rows."""
    kernel = getattr(svm, "kernel", "linear")
    if callable(kernel) or kernel == "precomputed":
        return _measures(svm, X, rows).least
    X = X[rows]
    X = X[:, np.unique(X.indices)].T.tocsr() if sp.issparse(X) else X.T
    widths = X.max(axis=1) - X.min(axis=1) if X.shape[0] else np.ones(1)
    width = _scale_of(widths.data if sp.issparse(widths) else widths).least
    return width * width if KERNELS[kernel].measure in ("distance", "product") else width


def _spreads(data: TrainingData, targets: Sequence[Any]) -> Scale:
    """The targets' standard deviation. Several targets, or outliers, give other sizes too."""
    y = data.y.astype(float)
    deviations = y - np.average(y, weights=data.weights)
    first = float(np.sqrt(np.average(deviations**2, weights=data.weights))) or 1.0
    sizes = [first]
    for each in (np.asarray(each, dtype=float) for each in targets):
        sizes += [each.std(), _scale_of(abs(each - np.median(each))).typical]
    return _scale_of(np.array(sizes))._replace(typical=first)


def _scale_of(values: Any) -> Scale:
    """The least, the median and the largest of the positive values; 1 if there are none."""
    usable = values[(values > 0) & np.isfinite(values)]
    return Scale(*map(float, np.quantile(usable, [0, 0.5, 1]))) if usable.size else Scale(1, 1, 1)


def _largest_nu(svm: Any, data: TrainingData) -> float:
    """A classifier's nu is feasible up to twice the smaller class's share of any pair."""
    if not is_classifier(svm):
        return 1.0
    task = trainer_for(svm, data).task
    totals = np.bincount(task.y, task.row_weights)
    return largest_feasible_nu(totals.astype(float))


def _powers_of_two(name: str, scale: Scale, coarse: range, step: int) -> Axis:
    """Powers of two in steps of `step`, with the coarse ones counted from the typical value."""
    logs = (math.log2(min(max(each, 1e-270), 1e270)) for each in scale)
    least, unit, most = (step * math.floor(each / step + 0.5) for each in logs)
    low = min(coarse[0], least - unit)
    powers = range(low - MARGIN, max(coarse[-1], most - unit) + MARGIN + 1, step)
    positions = range(powers.index(coarse[0]), powers.index(coarse[-1]) + 1, coarse.step // step)
    plausible = range(powers.index(low), len(powers) - MARGIN // step)
    return Axis(name, [2.0 ** (unit + power) for power in powers], positions, True, plausible)
