"""Weighted sums of kernel values between new rows and support vectors, by the cheapest route."""

from collections.abc import Sequence

import numpy as np

from ..arrays import Floats, Matrix
from ..parallel.pool import Worker
from ..parallel.threads import run_jobs, useful_threads
from .functions import KernelFunction
from .rows import distances_or_products

# Tiles repay their set-up only beyond so many rows, and so many multiply-adds.
FEW_ROWS = 4
LITTLE_WORK = 1_000_000
FUNCTION_WORK = 40


def expand(
    function: KernelFunction,
    X: Matrix,
    Z: Matrix,
    coef: Floats,
    groups: Sequence[slice],
    n_threads: int | None,
) -> list[Floats]:
    """K(X, Z[group]) @ coef[:, group].T for each group. X and Z have no needless features."""
    n_rows, n_vectors = X.shape[0], Z.shape[0]
    if n_rows <= FEW_ROWS or n_rows * (Z.size + FUNCTION_WORK * n_vectors) <= LITTLE_WORK:
        measures = distances_or_products(X, Z, function.name == "rbf")
        if np.isfinite(measures).all():  # the tiles scale first, and so reach further
            return expand_matrix(function.evaluate(measures), coef, groups)
    if function.name == "linear":
        parts = [Z] if len(groups) == 1 else [Z[group] for group in groups]
        return [X @ (part.T @ coef[:, group].T) for part, group in zip(parts, groups, strict=True)]
    kernel = function.cross(X, Z)
    rows, columns = np.arange(n_rows), np.arange(n_vectors)

    def sums(_: None, worker: Worker) -> list[Floats]:
        return [kernel.matmul(worker, rows, columns[g], coef[:, g].copy()) for g in groups]

    return run_jobs(
        sums, [None], useful_threads(n_threads, n_rows * n_vectors * kernel.entry_work)
    )[0]


def expand_matrix(K: Floats, coef: Floats, groups: Sequence[slice]) -> list[Floats]:
    """The same, given the kernel values."""
    return [K[:, group] @ coef[:, group].T for group in groups]
