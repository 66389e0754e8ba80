"""Keep one split's distances or dot products, from which every gamma's kernel values follow."""

from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp
from sklearn.utils import gen_batches

from .._solvers import Floats, KernelFunction, Matrix, centre_of, distances_or_products

# |x|^2 + |z|^2 - 2 x.z errs by e times its terms, where e is a dot product's relative error. If the
# distance D is at least NEAR times the terms, exp(-gamma D) errs by at most
# gamma D exp(-gamma D) e / NEAR <= 370 e. Nearer pairs are computed directly. A fold's certificate
# holds for these stored values; the refit does not use them.
NEAR = 1e-3
MOST_NEAR_PAIRS = 0.02  # beyond this share, computing them costs more than storing saves
NEGLIGIBLE = 1e-30  # smaller kernel values make subnormal products, which are slow
BATCH_VALUES = 1 << 16


class StoredKernels:
    """One split's distances or dot products, which serve every gamma, and one kernel's values."""

    def __init__(self, cache_share: float = 1.0) -> None:
        self.cache_share = cache_share  # of the SVM's cache_size, which these may fill
        self._measured: tuple[bool, int] | None = None
        self._measures: Floats | None = None
        self._function: KernelFunction | None = None
        self._values = np.empty((0, 0))

    def matrices(
        self, function: KernelFunction, X: Matrix, others: Sequence[Matrix]
    ) -> list[Floats] | None:
        """K(X, X), then K(rows, X) for each of the others; None if storing them does not pay.

        They are overwritten by the next call.
        """
        wanted = function.definition.measure == "distance", len(others)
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
            if function.definition.measure == "distance":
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
