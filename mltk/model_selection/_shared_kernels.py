"""Kernel matrices for a fold of wide rows, from distances or products that are computed once."""

from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp
from sklearn.utils import gen_batches

from .._solvers.arrays import Floats, Matrix
from .._solvers.kernels.functions import KernelFunction
from .._solvers.kernels.kernel import Kernel
from .._solvers.kernels.layout import centre_of
from .._solvers.kernels.rows import distances_or_products

# Where storing repays itself.
LEAST_ENTRY_WORK = 250  # multiply-adds per kernel value
LEAST_CANDIDATES = 3
MATRIX_SHARE = 0.875  # of cache_size; the solver's blocks get the rest

# |x|^2 + |z|^2 - 2 x.z cancels. Where it keeps this share of its terms or more, no gamma makes a
# kernel value err by more than a few hundred roundings. Nearer pairs are computed directly.
NEAR = 1e-3
MOST_NEAR_PAIRS = 0.02  # beyond this share, doing so costs more than storing saves
NEGLIGIBLE = 1e-30  # smaller values make subnormal products, which are slow
BATCH_VALUES = 1 << 16


def is_worth_storing(function: KernelFunction, kernel: Kernel, n_candidates: int) -> bool:
    """Whether reading this kernel beats computing it. The linear one has a shortcut of its own."""
    return (
        function.name != "linear"
        and kernel.entry_work >= LEAST_ENTRY_WORK
        and n_candidates >= LEAST_CANDIDATES
    )


def bytes_to_store(X: Matrix, others: Sequence[Matrix]) -> int:
    """The most memory that `SharedKernels` holds for these rows."""
    n_train, n_features = X.shape
    n_rows = n_train + sum(rows.shape[0] for rows in others)
    # The measures, and beside them first the centred rows and later one kernel's values.
    return int(8 * n_rows * (n_train + max(n_train, n_features)))


class SharedKernels:
    """Keeps one fold's latest measures, which serve every gamma, and its latest kernel values."""

    def __init__(self) -> None:
        self._measured: tuple[bool, int] | None = None
        self._measures: Floats | None = None
        self._function: KernelFunction | None = None
        self._values = np.empty((0, 0))

    def matrices(
        self, function: KernelFunction, X: Matrix, others: Sequence[Matrix]
    ) -> list[Floats] | None:
        """K(X, X), then K(rows, X) for each of the others; None if they cannot be had cheaply.

        They are overwritten by the next call.
        """
        wanted = function.name == "rbf", len(others)
        if wanted != self._measured:
            self._measured, self._measures, self._function = None, None, None
            self._values = np.empty((0, 0))
            self._measures, self._measured = _measure(X, others, distances=wanted[0]), wanted
        if self._measures is None:
            return None
        if function != self._function:
            self._evaluate(function, self._measures)
        return np.split(self._values, np.cumsum([rows.shape[0] for rows in (X, *others)])[:-1])

    def _evaluate(self, function: KernelFunction, measures: Floats) -> None:
        if self._values.shape != measures.shape:
            self._values = np.empty_like(measures)
        for batch in _batches(measures):
            with np.errstate(over="ignore", under="ignore"):
                values = function.evaluate(measures[batch])
            if function.name == "rbf":
                values[values < NEGLIGIBLE] = 0
            self._values[batch] = values
        self._function = function


def _measure(X: Matrix, others: Sequence[Matrix], distances: bool) -> Floats | None:
    """The squared distances, or else the products, of all the rows with those of X."""
    parts = [X, *others]
    rows = np.concatenate([part.toarray() if sp.issparse(part) else part for part in parts])
    n = X.shape[0]
    measures = np.empty((len(rows), n))
    with np.errstate(over="ignore", invalid="ignore"):
        if distances:
            rows -= centre_of(X)
        np.matmul(rows[:n], rows[:n].T, out=measures[:n])  # in this form, exactly symmetric
        np.matmul(rows[n:], rows[:n].T, out=measures[n:])
        if distances and not _turn_into_distances(measures, rows):
            return None
    return measures if np.isfinite(measures.sum()) else None


def _turn_into_distances(products: Floats, rows: Floats) -> bool:
    """Overwrite the products; give up, and return False, if too many of them cancel."""
    norms = np.einsum("ij,ij->i", rows, rows)
    n = products.shape[1]
    allowance = MOST_NEAR_PAIRS * products.size + n
    for batch in _batches(products):
        terms = norms[batch, None] + norms[:n]
        distances = products[batch]
        distances *= -2
        distances += terms
        is_near = distances <= NEAR * terms
        allowance -= np.count_nonzero(is_near)
        if allowance < 0:
            return False
        for row in np.flatnonzero(is_near.any(axis=1)):
            near = np.flatnonzero(is_near[row])
            distances[row, near] = distances_or_products(rows[batch][row, None], rows[near], True)
    return True


def _batches(matrix: Floats) -> list[slice]:
    return list(gen_batches(len(matrix), max(1, BATCH_VALUES // matrix.shape[1])))
