"""Kernels whose values the user gives: as a whole matrix, or block by block from a callable."""

import threading
import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ... import costs
from ...arrays import Floats, Indices, count_rows
from ...parallel import Worker, run_job
from ..error_bounds import ErrorBounds, refuse_overflow, stored_bounds
from ..functions import KernelFunction
from ..python_kernel import PythonKernel
from .stored_kernel import StoredKernel
from .symmetry import scan

# These are differences between K[i, j] and K[j, i], relative to the largest entry.
ROUNDING_ASYMMETRY = 1e-14
SUSPECT_ASYMMETRY = 1e-4

BLOCK_SIDE = 512  # a callable's temporary arrays of this many rows and columns stay in the cache


def given_kernel(K: NDArray[Any], name: str, n_threads: int | None) -> StoredKernel:
    """The kernel of a square matrix. Only its symmetric part enters the objective."""
    K = K.T if K.flags.f_contiguous else K
    K = np.require(K, np.float32 if K.dtype == np.float32 else float, ["C", "A"])
    asymmetry, row_sizes = run_job(partial(scan, K), n_threads, costs.SCAN_ENTRY * K.size)
    if np.isnan(asymmetry):
        raise ValueError(f"{name} contains NaN or infinity.")
    _check_sizes(asymmetry, row_sizes.max())
    is_symmetric = asymmetry <= ROUNDING_ASYMMETRY * row_sizes.max()
    # Row i's sizes, raised by the asymmetry, bound those of column i too.
    bounds = stored_bounds(np.sqrt(row_sizes + asymmetry), 0 if is_symmetric else asymmetry)
    return StoredKernel(K, bounds, is_symmetric)


def _check_sizes(asymmetry: float, largest: float) -> None:
    refuse_overflow(largest)
    if asymmetry > SUSPECT_ASYMMETRY * largest:
        warnings.warn(
            f"The kernel matrix is not symmetric: K[i, j] and K[j, i] differ by up to "
            f"{asymmetry:.3g}. Their mean is used.",
            stacklevel=2,
        )


class CallableKernel(PythonKernel):
    """A user's function on the rows X, called on one block at a time, by one thread at a time.

    The blocks on the diagonal show whether it is symmetric, and give each row's magnitude. That
    bounds all entries of a positive semidefinite kernel. Under any other kernel, it is raised
    when a block's largest entry is over twice its bound.
    """

    def __init__(self, function: KernelFunction, X: Any) -> None:
        self._function, self._X, self._lock = function, X, threading.Lock()
        rows = np.arange(count_rows(X))
        self._magnitude, asymmetry = np.zeros(len(rows)), 0.0
        for part in _parts(rows):
            K = self._call(rows[part], rows[part])
            self._magnitude[part] = np.sqrt(abs(K).max(axis=1))
            asymmetry = max(asymmetry, abs(K - K.T).max())
        largest = self._magnitude.max() ** 2
        _check_sizes(asymmetry, largest)
        # A float32 result is symmetric only to its own rounding, which the mean would not remove.
        self._is_symmetric = asymmetry <= largest * ROUNDING_ASYMMETRY * (
            np.finfo(K.dtype).eps / np.finfo(float).eps
        )
        self._roundoff = BLOCK_SIDE * self._magnitude  # a product sums so many entries at a time
        super().__init__(ErrorBounds(self._magnitude, self._roundoff, False), costs.CALLABLE_ENTRY)

    def write_block(
        self, worker: Worker, targets: Indices, sources: Indices, out: NDArray[np.floating]
    ) -> None:
        """Write K[targets, sources] into the first columns of `out`."""
        for rows, columns, K in self._blocks(worker, targets, sources):
            out[rows, columns] = K

    def product(
        self, worker: Worker, targets: Indices, sources: Indices, weights: Floats, precise: bool
    ) -> Floats:
        """K[targets, sources] @ weights.T, always in float64."""
        total = np.zeros((len(targets), len(weights)))
        for rows, columns, K in self._blocks(worker, targets, sources):
            total[rows] += np.einsum("ij,kj->ik", K, weights[:, columns])
        return total

    def _blocks(
        self, worker: Worker, targets: Indices, sources: Indices
    ) -> Iterator[tuple[slice, slice, NDArray[np.floating]]]:
        for columns in _parts(sources):
            # Few sources come with more targets, so that a call's fixed cost stays small.
            for rows in _parts(targets, BLOCK_SIDE**2 // len(sources[columns])):
                worker.poll()
                K = self._call(targets[rows], sources[columns])
                if not self._is_symmetric:
                    K = (K + self._call(sources[columns], targets[rows]).T.astype(float)) / 2
                self._cover(targets[rows], sources[columns], max(K.max(), -K.min()))
                yield rows, columns, K

    def _cover(self, targets: Indices, sources: Indices, largest: float) -> None:
        if largest > 2 * self._magnitude[targets].max() * self._magnitude[sources].max():
            refuse_overflow(largest)
            rows = np.r_[targets, sources]
            self._magnitude[rows] = np.maximum(self._magnitude[rows], np.sqrt(largest))
            self._roundoff[rows] = BLOCK_SIDE * self._magnitude[rows]

    def _call(self, targets: Indices, sources: Indices) -> NDArray[np.floating]:
        take = partial(self._function.take_rows, self._X)
        with self._lock:
            return self._function.call_on(take(targets), take(sources))


def _parts(rows: Indices, size: int = BLOCK_SIDE) -> list[slice]:
    return [slice(first, min(first + size, len(rows))) for first in range(0, len(rows), size)]
