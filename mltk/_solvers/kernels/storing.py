"""Kernels whose whole matrix is held: because the caller gave it, or because that is cheaper."""

import math
import warnings
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..parallel.threads import run_jobs, useful_threads
from .error_bounds import refuse_overflow, stored_bounds
from .linear_kernel import LinearKernel
from .stored_kernel import READ_WORK, StoredKernel
from .symmetry import scan
from .tiled_kernel import TiledKernel
from .whole_matrix import whole_matrix

# Differences between K[i, j] and K[j, i], relative to the largest entry.
ROUNDING_ASYMMETRY = 1e-14
SUSPECT_ASYMMETRY = 1e-4

CACHE_SHARE = 0.5  # the solver's blocks get the rest
NARROW_WORK, NARROW_BYTES = 100, 32 << 20  # cheaper entries gain too little to be worth more memory
# Costs, in multiply-adds of a float32 tile.
SCAN_WORK = 20
STORE_WORK = 80
PROBLEM_WORK = 200_000  # packing the rows of one problem for the tiles, round after round
# A problem of m rows typically asks for SMALL_PASSES * m columns, in a few blocks that hold all of
# it, or else for FIRST_COLUMNS + SUPPORT_PASSES * m, a few per support vector.
SMALL_PASSES, FIRST_COLUMNS, SUPPORT_PASSES = 6, 800, 0.5


class Usage(NamedTuple):
    """How a kernel matrix will be used, and the resources for preparing it."""

    cache_bytes: float = 0
    n_threads: int | None = None
    n_classes: int = 1
    n_fits: float = 1  # what all the training on it adds up to, in plain fits

    def problem_size(self, n_rows: int) -> float:
        """The rows in a typical problem."""
        return n_rows * min(1, 2 / self.n_classes)


def given_kernel(K: NDArray[Any], usage: Usage, name: str) -> StoredKernel:
    """The kernel of a square matrix. Only its symmetric part enters the objective."""
    K = K.T if K.flags.f_contiguous else K
    K = np.require(K, np.float32 if K.dtype == np.float32 else float, ["C", "A"])
    n_threads = useful_threads(usage.n_threads, SCAN_WORK * K.size)
    [(asymmetry, row_sizes)] = run_jobs(scan, [K], n_threads)
    if np.isnan(asymmetry):
        raise ValueError(f"{name} contains NaN or infinity.")
    largest = row_sizes.max()
    refuse_overflow(largest)
    if asymmetry > SUSPECT_ASYMMETRY * largest:
        warnings.warn(
            f"The kernel matrix is not symmetric: K[i, j] and K[j, i] differ by up to "
            f"{asymmetry:.3g}. Their mean is used.",
            stacklevel=6,
        )
    is_symmetric = asymmetry <= ROUNDING_ASYMMETRY * largest
    # Row i's sizes, raised by the asymmetry, bound those of column i too.
    bounds = stored_bounds(np.sqrt(row_sizes + asymmetry), 0 if is_symmetric else asymmetry)
    return StoredKernel(K, *bounds, is_symmetric)


def is_worth_storing(kernel: TiledKernel, usage: Usage) -> bool:
    """Whether the whole matrix fits, and costs less than computing entries as they are needed."""
    n, work = kernel.n_targets, kernel.entry_work
    most_bytes = CACHE_SHARE * usage.cache_bytes
    if 8 * n * n > (most_bytes if work > NARROW_WORK else min(most_bytes, NARROW_BYTES)):
        return False
    n_problems, size = max(1, math.comb(usage.n_classes, 2)), usage.problem_size(n)
    # The linear kernel's products go by way of the weight vector, and need no entries.
    support_columns = 0 if isinstance(kernel, LinearKernel) else SUPPORT_PASSES * size
    entries = size * min(SMALL_PASSES * size, FIRST_COLUMNS + support_columns)
    saving = usage.n_fits * n_problems * (PROBLEM_WORK + entries * (work - READ_WORK))
    return saving > _storing_work(kernel)


def stored_copy(kernel: TiledKernel, usage: Usage) -> StoredKernel:
    """The same kernel, with every entry computed now."""
    work = _storing_work(kernel)
    [matrix] = run_jobs(whole_matrix, [kernel], useful_threads(usage.n_threads, work))
    return StoredKernel(matrix, *stored_bounds(np.asarray(kernel.magnitude)))


def _storing_work(kernel: TiledKernel) -> int:
    """Dense points need one triangle in float64, unless cheaper tiles give both."""
    argument_work = min(kernel.tiler.precise_work, kernel.tiler.targets.n_features)
    return kernel.n_targets**2 * (argument_work + STORE_WORK)
