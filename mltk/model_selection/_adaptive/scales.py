"""Measure the rows and targets that reach the SVM, to learn which parameters may suit them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import joblib
import numpy as np
import scipy.sparse as sp
from sklearn.utils import _safe_indexing

from ..._solvers import KERNELS
from ..._solvers.rows import measures_between
from .._data import SplitData
from .._plan import with_parameters


class Scale(NamedTuple):
    """A quantity's typical size in the data, and its extremes."""

    least: float = 1
    typical: float = 1
    most: float = 1


def inputs_of_svm(data: SplitData, name: str, svm: Any) -> tuple[Any, list[Any], Any]:
    """X, y and the weights after all steps and wrappers. A wrapper may make several y."""
    first, targets = list[Any](), []

    class Probe(type(svm)):  # type: ignore[misc]
        def fit(self, X: Any, y: Any = None, sample_weight: Any = None, **params: Any) -> Any:
            first[:] = first or (X, sample_weight)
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
    return first[0], targets, first[1]


def scale_of_rows(kernel: Any, X: Any, rows: Any) -> tuple[Scale, float]:
    """Half the distances between these rows, and the least that a column can add to a distance.

    Both are in the kernel's own measure. A kernel of dot products gets squared lengths instead.
    """
    few = _safe_indexing(X, rows)
    if callable(kernel) or kernel == "precomputed":
        K = kernel(few, few) if callable(kernel) else few[:, rows]
        K = K.toarray() if sp.issparse(K) else np.asarray(K)
        scale = _scale_of((K.diagonal()[:, None] + K.diagonal() - 2 * K) / 2)
        return scale, scale.least
    measure = "distance" if kernel == "linear" else KERNELS[kernel].measure
    measures = measures_between(few, few, measure)
    if sp.issparse(few):
        columns = np.unique(few.indices, return_inverse=True)[1]
        np.maximum.at(widths := np.zeros(len(columns)), columns, abs(few.data))
    else:
        widths = np.ptp(few, axis=0)
    scale = _scale_of(measures.diagonal() if measure == "product" else measures / 2)
    return scale, _scale_of(widths ** (2 if measure in ("distance", "product") else 1)).least


def scale_of_targets(targets: Sequence[Any], weights: Any) -> Scale:
    """The largest standard deviation of any y. Outliers or a smaller y lower `least`."""
    deviations = []
    for y in (np.ravel(each).astype(float) for each in targets):
        variance = np.cov(y, aweights=weights if len(weights) == len(y) else None, ddof=0)
        deviations.append([np.sqrt(variance), _scale_of(abs(y - np.median(y))).typical])
    largest = _scale_of(np.array(deviations)[:, 0]).most
    return Scale(_scale_of(np.array(deviations)).least, largest, largest)


def _scale_of(values: Any) -> Scale:
    """The least, the median and the largest of the positive values."""
    usable = values[(values > 0) & np.isfinite(values)]
    return Scale(*map(float, np.quantile(usable, [0, 0.5, 1]))) if usable.size else Scale()
