"""A model's decision values on new rows, as arrays of shape (n_functions, n_rows)."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from .. import costs
from ..arrays import Floats, Indices, Matrix, count_rows
from ..kernels import FOR_LABELS, FOR_VALUES, choose
from ..parallel import Worker, run_job, run_jobs, useful_threads
from ..rows import (
    WIDE,
    centre_of,
    is_far_from_origin,
    measures_between,
    subtract,
    widened,
    without_unused_features,
)
from . import screening
from .model import Model, weight_vectors, without_offset
from .multiclass import add_up
from .one_vs_one import pair_sums

BATCH_VALUES = 1 << 21  # so many decision values, or given kernel values, are in memory at once
CHUNK_VALUES = 350_000  # each thread adds up so many by itself, while they are in its cache
LEAST_BATCH = 8  # a batch has a multiple of this many rows
FEW_ROWS = 4  # tiles repay their set-up only beyond this many rows
PANEL = 32  # the tiles pad their sources to this many
SMALL_CLASS = 24  # the tiles would pad a class of fewer support vectors, and sum mostly zeros


def decision_values(
    model: Model, X: Matrix, n_threads: int | None = None, *, for_labels: bool = False
) -> Floats:
    """The values on validated rows, or on their kernel values if those are precomputed.

    Values `for_labels` may be less accurate than float64, but give the same labels.
    """
    with np.errstate(over="ignore", invalid="ignore"):
        values = np.ascontiguousarray(_expansion(model, X, n_threads, for_labels))
        values += (model.intercept if model.origin is None else model.origin.values)[:, None]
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
    is_given = model.function.definition.is_given
    size = BATCH_VALUES // (len(model.intercept) + is_given * model.coef.shape[1])
    size = max(1, size // LEAST_BATCH) * LEAST_BATCH
    values_of = partial(decision_values, model, n_threads=n_threads, for_labels=for_labels)
    if count_rows(X) <= size:
        return function(values_of(X))
    starts = range(0, count_rows(X), size)
    batches = (model.function.take_rows(X, slice(start, start + size)) for start in starts)
    return np.concatenate([function(values_of(rows)) for rows in batches])


def _expansion(model: Model, X: Matrix, n_threads: int | None, for_labels: bool) -> Floats:
    """The values without their constants, by the cheapest route."""
    function, Z = model.function, model.vectors
    if not model.coef.size:
        return np.zeros((len(model.intercept), count_rows(X)))
    if function.definition.is_given:
        return _weigh(
            model, function.call_on(X, Z) if function.call else _support_columns(model, X)
        )
    assert Z is not None
    if model.origin is not None:
        return _from_origin(model, X, model.origin.point)
    width = max(X.shape[1], Z.shape[1])  # they differ only for a loaded model
    X, Z = widened(X, width), widened(Z, width)
    if function.definition.is_linear and is_far_from_origin(Z):
        X, Z = without_unused_features(X, Z)
        Z = without_offset(model, Z, None)
    n_vectors = Z.shape[0]
    if _is_too_small_for_tiles(X, Z, function.definition.is_linear):
        measures = measures_between(X, Z, function.definition.measure)
        if np.isfinite(measures).all():  # the tiles scale the rows first, so they overflow later
            return _weigh(model, function.evaluate(measures))
    has_small_classes = n_vectors <= min(SMALL_CLASS * model.n_classes, 2 * len(model.intercept))
    if function.definition.is_linear and not has_small_classes:
        coef, runs = model.coef, model.runs if len(model.intercept) > 1 else [slice(None)]
        X, Z = without_unused_features(X, Z)
        parts = [Z] if len(runs) == 1 else [Z[run] for run in runs]
        return add_up([X @ (z.T @ coef[:, run].T) for z, run in zip(parts, runs, strict=True)])
    return _by_tiles(model, X, Z, n_threads, has_small_classes, for_labels)


def _is_too_small_for_tiles(X: Matrix, Z: Matrix, is_linear: bool) -> bool:
    n_rows, n_vectors = X.shape[0], Z.shape[0]
    if n_rows <= FEW_ROWS or _work(X, Z) <= costs.SET_UP_TILES:
        return True
    is_wide = X.shape[1] > WIDE and not sp.issparse(Z) and not is_linear
    packing = costs.PACKING_PASSES * (n_rows + max(n_vectors, PANEL))
    return is_wide and n_rows * n_vectors <= packing


def _work(X: Matrix, Z: Matrix) -> int:
    return int(X.shape[0] * (Z.size + costs.NUMPY_FUNCTION * Z.shape[0]))


def _by_tiles(
    model: Model,
    X: Matrix,
    Z: Matrix,
    n_threads: int | None,
    has_small_classes: bool,
    for_labels: bool,
) -> Floats:
    n_rows, n_vectors = X.shape[0], Z.shape[0]
    n_leads = max(1, model.n_classes - 1)
    checks = n_rows * (costs.SCREEN_VALUE * len(model.intercept) + costs.SCREEN_LEAD * n_leads)
    is_large = n_rows >= screening.LEAST_ROWS and _work(X, Z) >= max(costs.SET_UP_SCREENING, checks)
    screens = for_labels and is_large and not has_small_classes
    kernel = choose(model.function, X, FOR_LABELS if screens else FOR_VALUES, Z).build(X, Z)
    work, columns = n_rows * n_vectors * kernel.entry_work, np.arange(n_vectors)
    if has_small_classes:
        block = partial(kernel.block, rows=np.arange(n_rows), columns=columns)
        return _weigh(model, run_job(block, n_threads, work))
    runs = model.runs if len(model.intercept) > 1 else [slice(None)]

    def products(worker: Worker, coef: Floats, rows: Indices, precise: bool) -> list[Floats]:
        parts = ((columns[run], coef[:, run].copy()) for run in runs)
        return [kernel.matmul(worker, rows, *part, precise) for part in parts]

    screen = None
    if screens and kernel.suits_float32 and kernel.entry_work < kernel.precise_entry_work:
        trial = screening.Screen(model, kernel, runs)
        trial_work = work / n_rows * screening.TRIAL_ROWS / 4  # so few rows keep few threads busy
        if run_job(lambda each: trial.pays(partial(products, each), n_rows), n_threads, trial_work):
            screen = trial

    def sums(rows: Indices, worker: Worker) -> Floats:
        if screen is None:
            return add_up(products(worker, model.coef, rows, True))
        return screen.sums(partial(products, worker), rows)

    chunks = np.array_split(np.arange(n_rows), 1 + n_rows * len(model.intercept) // CHUNK_VALUES)
    parts = run_jobs(sums, chunks, useful_threads(n_threads, work))
    return np.hstack(parts) if len(parts) > 1 else parts[0]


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
