"""Ranges for the SVM's parameters, chosen from the data."""

import math
from dataclasses import replace
from typing import Any

import joblib
import numpy as np
import scipy.sparse as sp
from sklearn.base import is_classifier, is_regressor
from sklearn.utils import _safe_indexing

from ..._solvers import KERNELS, Floats, largest_feasible_nu, measures_between
from ...svm import (
    KernelSVM,
    TrainingData,
    check_training,
    row_weights,
    task_for,
    training_data,
)
from .._data import FoldData
from .._pipelines import nested_name
from .._plan import find_svm, tunable, with_parameters
from .space import Axis, Space

MEASURED_ROWS = 200  # whose distances set the scale of gamma

# Powers of two, by which a parameter's unit is multiplied: all of them, and the coarse grid's.
# The coarse ones span the optima of the benchmarks' data sets.
C_POWERS = range(-12, 21, 2), range(0, 11, 2)
EPSILON_POWERS = range(-12, 1), range(-3, -2)  # the coarse grid has only an eighth of the unit
GAMMA_POWERS = range(-15, 16), range(-5, 6, 2)
PRODUCT_GAMMA_POWERS = range(-15, 16), range(-5, 2, 2)  # larger ones act as a huge C, or saturate
NU_SHARES = [*2 ** np.arange(-10, 0, 0.5), 0.85]  # of the largest feasible nu
COARSE_NU = range(16, 19, 2)  # the positions of a quarter and a half


def default_space(data: FoldData, rng: np.random.RandomState) -> Space:
    """Ranges around the scales of one split's training rows, as they reach the SVM.

    Each axis reaches far beyond its coarse part, so the search can follow an edge that wins.
    """
    name, svm = find_svm(data.group.estimator)
    seen = _as_seen_by_svm(data, name, svm)
    rows = np.flatnonzero(seen.weights)
    size = _typical_measure(svm, seen.X, np.sort(rng.permutation(rows)[:MEASURED_ROWS]))
    spread = _spread(seen.y[rows], seen.weights[rows]) if is_regressor(svm) else 1.0
    names, axes = tunable(svm), []
    if "C" in names:
        # Larger kernel values or weights act as a larger C. A gamma keeps those values near 1.
        unit = (1 if "gamma" in names else size) * seen.weights[rows].mean()
        is_squared = getattr(svm, "loss", "") == "squared_epsilon_insensitive"
        scale = (1 if is_squared else spread) / unit
        axes.append(_powers_of_two("C", scale, *C_POWERS))
    if "epsilon" in names:
        axes.append(_powers_of_two("epsilon", spread, *EPSILON_POWERS))
    if "gamma" in names:
        powers = PRODUCT_GAMMA_POWERS if KERNELS[svm.kernel].measure == "product" else GAMMA_POWERS
        axes.append(_powers_of_two("gamma", 1 / size, *powers))
    if "nu" in names:
        largest = _largest_nu(svm, seen)
        axes.append(Axis("nu", [float(f"{each * largest:.3g}") for each in NU_SHARES], COARSE_NU))
    return Space([[replace(axis, name=nested_name(name, axis.name)) for axis in axes]])


class Reached(BaseException):
    """Ends a fit as it reaches the SVM, and carries the arguments. No wrapper catches it."""


def _as_seen_by_svm(data: FoldData, name: str, svm: Any) -> TrainingData:
    """The arguments of the SVM's `fit`, validated, after all the steps and wrappers around it."""

    def fit(X: Any, y: Any = None, sample_weight: Any = None, **params: Any) -> None:
        raise Reached(X, y, sample_weight)

    probe = with_parameters(svm, {})
    probe.fit, probe.__sklearn_clone__ = fit, lambda: probe
    whole = with_parameters(data.group.estimator, {name: probe}) if name else probe
    X, y, params = data.training_arguments()
    try:
        with joblib.parallel_config(backend="sequential"):
            whole.fit(X, y, **params)
    except Reached as reached:
        X, y, weights = reached.args
    else:
        raise ValueError(f"{type(whole).__name__} did not fit its SVM. Pass a param_grid.")
    if isinstance(svm, KernelSVM):
        return check_training(svm, X, y, weights)
    X, y = training_data(with_parameters(svm, {}), X, y)
    return TrainingData(X, y, row_weights(weights, len(y)), {})


def _typical_measure(svm: Any, X: Any, rows: Any) -> float:
    """Half the median distance between these rows, in the kernel's own measure.

    For a kernel of dot products it is the median squared length. A median ignores far outliers.
    """
    kernel = getattr(svm, "kernel", "linear")
    if callable(kernel) or kernel == "precomputed":
        few = _safe_indexing(X, rows)
        K = kernel(few, few) if callable(kernel) else few[:, rows]
        K = K.toarray() if sp.issparse(K) else np.asarray(K)
        measures = (K.diagonal()[:, None] + K.diagonal() - 2 * K) / 2
    elif (measure := "distance" if kernel == "linear" else KERNELS[kernel].measure) == "product":
        measures = measures_between(X[rows], X[rows], measure).diagonal()
    else:
        measures = measures_between(X[rows], X[rows], measure) / 2
    usable = measures[(measures > 0) & np.isfinite(measures)]
    return float(np.median(usable)) if usable.size else 1.0


def _spread(y: Floats, weights: Floats) -> float:
    """The targets' standard deviation."""
    y = y.astype(float)
    deviations = y - np.average(y, weights=weights)
    return float(np.sqrt(np.average(deviations**2, weights=weights))) or 1.0


def _largest_nu(svm: Any, data: TrainingData) -> float:
    """A classifier's nu is feasible up to twice the smaller class's share of any pair."""
    if not is_classifier(svm):
        return 1.0
    task = task_for(svm, data)
    totals = np.bincount(task.y, task.row_weights)
    return largest_feasible_nu(totals.astype(float))


def _powers_of_two(name: str, scale: float, powers: range, coarse: range) -> Axis:
    """The scale, rounded to a power of two, times each of these powers."""
    middle = round(float(np.clip(math.log2(scale) if scale else 0, -900, 900)))
    first, last = powers.index(coarse[0]), powers.index(coarse[-1])
    positions = range(first, last + 1, max(1, coarse.step // powers.step))
    return Axis(name, [2.0 ** (middle + power) for power in powers], positions)
