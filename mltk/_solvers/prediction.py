"""A model's decision values on new rows, as arrays of shape (n_functions, n_rows)."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from . import screening
from .arrays import Floats, Indices, Matrix, count_rows, widened
from .dual.gradient_reuse import nearest_multiple
from .kernels.few_rows import measures_between
from .kernels.functions import Gram
from .kernels.layout import WIDE, centre_of, subtract, without_unused_features
from .kernels.rows import is_far_from_origin
from .model import Model, pairs_of_classes, weight_vectors, without_offset
from .one_vs_one import pair_sums
from .parallel.pool import Worker
from .parallel.threads import run_jobs, useful_threads

BATCH_VALUES = 1 << 21  # the decision values, or given kernel values, in memory at once
# Tiles repay their set-up only beyond this many rows, and this many multiply-adds.
FEW_ROWS = 4
LITTLE_WORK = 1_000_000
# Packing a wide row costs about this many passes over it, and a panel is padded to this many rows.
PACKING_PASSES, PANEL = 12, 32
FUNCTION_WORK = 40
SMALL_CLASS = 24  # support vectors; the tiles would pad fewer, and sum mostly zeros
LEAST_BATCH = 8  # rows


def decision_values(
    model: Model, X: Matrix, n_threads: int | None = None, *, for_labels: bool = False
) -> Floats:
    """The values on validated rows, or on their kernel values if those are precomputed.

    Values `for_labels` may be less accurate than float64, but give the same labels.
    """
    with np.errstate(over="ignore", invalid="ignore"):
        values = np.ascontiguousarray(_expansion(model, X, n_threads, for_labels))
        values += (model.intercept if model.origin is None else model.origin.values)[:, None]
    return _checked(values)


def _checked(values: Floats) -> Floats:
    if not np.isfinite(values).all():
        raise ValueError("The decision values are too large to stay finite. Rescale X.")
    return values


def map_values(
    model: Model,
    X: Matrix,
    function: Callable[[Floats], NDArray[Any]],
    n_threads: int | None = None,
    *,
    for_labels: bool = False,
) -> NDArray[Any]:
    """Join function(decision values) over batches of rows, which bounds the memory."""
    is_given = model.function.definition.measure == "given"
    size = BATCH_VALUES // (len(model.intercept) + is_given * model.coef.shape[1])
    size = max(1, size // LEAST_BATCH) * LEAST_BATCH
    values_of = partial(decision_values, model, n_threads=n_threads, for_labels=for_labels)
    if count_rows(X) <= size:
        return function(values_of(X))
    starts = range(0, count_rows(X), size)
    batches = (model.function.take_rows(X, slice(start, start + size)) for start in starts)
    return np.concatenate([function(values_of(rows)) for rows in batches])


class PathValues:
    """The decision values of fixed rows under the successive models of a path of C.

    Most coefficients only scale with C, so each update needs the kernel values of the others alone.
    The kernel must be one of tiles, and not the linear one, whose models may have an `Origin`.
    """

    def __init__(self, gram: Gram, X: Matrix, n_threads: int | None = None) -> None:
        self._kernel, self._rows = gram.function.cross(X, gram.X), np.arange(count_rows(X))
        self._n_columns, self._n_threads = count_rows(gram.X), n_threads
        self._coef = self._sums = np.zeros((1, 1))  # `_coef` has a column per training row

    def update(self, model: Model) -> Floats:
        """The values under a model that was trained on the `Gram`. It need not have `vectors`."""
        coef = np.zeros((len(model.coef), self._n_columns))
        coef[:, model.support] = model.coef
        growth, change, used = 0.0, coef, model.support
        # With more classes, nearly every support vector is free in one of its pairs.
        if len(coef) == 1 and self._coef.any():
            factor, base = nearest_multiple(self._coef, coef)
            if len(changed := np.flatnonzero(coef != base)) < len(used):
                growth, change, used = factor, coef - base, changed
        runs = [used[run] for run in model.runs] if len(coef) > 1 else [used]

        def by_tiles(_: None, worker: Worker) -> Floats:
            matmul = partial(self._kernel.matmul, worker, self._rows)
            return _add_up([matmul(run, change.take(run, axis=1)) for run in runs])

        work = len(self._rows) * len(used) * self._kernel.entry_work
        [sums] = run_jobs(by_tiles, [None], useful_threads(self._n_threads, work))
        self._coef, self._sums = coef, growth * self._sums + sums if growth else sums
        return _checked(self._sums + model.intercept[:, None])


def with_vectors(model: Model, gram: Gram) -> Model:
    """The model, with copies of its support vectors from the training rows."""
    if gram.function.name == "precomputed":
        return model
    return replace(model, vectors=gram.function.take_rows(gram.X, model.support))


def _expansion(model: Model, X: Matrix, n_threads: int | None, for_labels: bool) -> Floats:
    """The values without their constants, by the cheapest route."""
    function, Z = model.function, model.vectors
    if not model.coef.size:
        return np.zeros((len(model.intercept), count_rows(X)))
    if function.definition.measure == "given":
        return _weigh(
            model, function.call_on(X, Z) if function.call else _support_columns(model, X)
        )
    assert Z is not None
    if model.origin is not None:
        return _from_origin(model, X, model.origin.point)
    width = max(X.shape[1], Z.shape[1])  # they differ only for a loaded model
    X, Z = widened(X, width), widened(Z, width)
    if function.name == "linear" and is_far_from_origin(Z):
        X, Z = without_unused_features(X, Z)
        Z = without_offset(model, Z, None)
    n_vectors = Z.shape[0]
    if _is_too_small_for_tiles(X, Z, function.name):
        measures = measures_between(X, Z, function.definition.measure)
        if np.isfinite(measures).all():  # the tiles scale the rows first, so they overflow later
            return _weigh(model, function.evaluate(measures))
    has_small_classes = n_vectors <= min(SMALL_CLASS * model.n_classes, 2 * len(model.intercept))
    if function.name == "linear" and not has_small_classes:
        coef, runs = model.coef, model.runs if len(model.intercept) > 1 else [slice(None)]
        X, Z = without_unused_features(X, Z)
        parts = [Z] if len(runs) == 1 else [Z[run] for run in runs]
        return _add_up([X @ (z.T @ coef[:, run].T) for z, run in zip(parts, runs, strict=True)])
    return _by_tiles(model, X, Z, n_threads, has_small_classes, for_labels)


def _is_too_small_for_tiles(X: Matrix, Z: Matrix, kernel: str) -> bool:
    n_rows, n_vectors = X.shape[0], Z.shape[0]
    if n_rows <= FEW_ROWS or _work(X, Z) <= LITTLE_WORK:
        return True
    is_wide = X.shape[1] > WIDE and not sp.issparse(Z) and kernel != "linear"
    return is_wide and n_rows * n_vectors <= PACKING_PASSES * (n_rows + max(n_vectors, PANEL))


def _work(X: Matrix, Z: Matrix) -> int:
    return int(X.shape[0] * (Z.size + FUNCTION_WORK * Z.shape[0]))


def _by_tiles(
    model: Model,
    X: Matrix,
    Z: Matrix,
    n_threads: int | None,
    has_small_classes: bool,
    for_labels: bool,
) -> Floats:
    n_rows, n_vectors = X.shape[0], Z.shape[0]
    coef, runs = model.coef, model.runs if len(model.intercept) > 1 else [slice(None)]
    checks = screening.LEAST_WORK_PER_VALUE * n_rows * len(model.intercept)
    is_large = n_rows >= screening.LEAST_ROWS and _work(X, Z) >= max(screening.LEAST_WORK, checks)
    screens = for_labels and is_large and not has_small_classes
    kernel, columns = model.function.cross(X, Z, with_bounds=screens), np.arange(n_vectors)

    def job(_: None, worker: Worker) -> Floats:
        def sums_of(rows: Indices, precise: bool) -> Floats:
            parts = ((columns[run], coef[:, run].copy()) for run in runs)
            return _add_up([kernel.matmul(worker, rows, *part, precise) for part in parts])

        if screens:
            return screening.screened_sums(model, kernel, sums_of)
        if has_small_classes:
            return _weigh(model, kernel.block(worker, np.arange(n_rows), columns=columns))
        return sums_of(np.arange(n_rows), True)

    work = n_rows * n_vectors * kernel.entry_work
    return run_jobs(job, [None], useful_threads(n_threads, work))[0]


def _weigh(model: Model, K: NDArray[np.floating]) -> Floats:
    """The sums over the (n_rows, n_support) kernel values."""
    if len(model.intercept) == 1:
        return np.asarray(model.coef @ K.T)
    coef = np.ascontiguousarray(model.coef)
    return pair_sums(K.astype(float, copy=False), coef, model.class_sizes)


def _from_origin(model: Model, X: Matrix, point: Matrix) -> Floats:
    """(X - point) @ weights.T, transposed."""
    weights = weight_vectors(model)
    if sp.issparse(X) and sp.issparse(point):
        return np.asarray((weights @ (X - point[np.zeros(X.shape[0], int)]).T).toarray())
    return np.asarray(weights @ subtract(X, centre_of(point)).T)


def _support_columns(model: Model, K: Floats) -> Floats:
    if K.shape[1] <= model.support.max():
        raise ValueError(
            f"X has {K.shape[1]} columns of kernel values, but the model needs "
            f"{model.support.max() + 1}."
        )
    return K[:, model.support]


def _add_up(sums: Sequence[Floats]) -> Floats:
    """The total of each pair, from each class's (n_rows, n_classes - 1) sums."""
    if len(sums) == 1:
        return sums[0].T
    totals = np.empty((len(sums) * (len(sums) - 1) // 2, len(sums[0])))
    first_pair = 0
    for label, (pairs, part) in enumerate(zip(pairs_of_classes(len(sums)), sums, strict=True)):
        totals[pairs[:label]] += part.T[:label]
        totals[first_pair : first_pair + len(pairs) - label] = part.T[label:]
        first_pair += len(pairs) - label
    return totals
