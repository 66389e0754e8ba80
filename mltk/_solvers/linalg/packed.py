"""A blocked Cholesky factorisation that needs only the factor in memory, never the matrix."""

import math
import sys
from collections.abc import Callable

import numpy as np

from ..arrays import Floats
from ..parallel import Worker
from .matrix_product import subtract_product
from .triangular import BAND_HEIGHT, PADDING, factorise_square, solve_bands, substitute


def padded(size: int) -> int:
    """The width of a band with this many columns."""
    return -(-size // PADDING) * PADDING


class PackedCholesky:
    """The upper triangle U of H = U'U, in bands of rows: half the memory of a square."""

    def __init__(self, worker: Worker, capacity: int) -> None:
        self._worker = worker
        self._data = np.empty(self.n_entries(capacity))
        self._offsets = np.empty(0, dtype=np.intp)

    @staticmethod
    def n_entries(size: int) -> int:
        """The numbers stored for a matrix of this size, at most."""
        return size * (size + BAND_HEIGHT + 2 * PADDING) // 2

    @staticmethod
    def largest_size(n_entries: float) -> int:
        """The size of the largest matrix for which this many numbers are enough."""
        extra = BAND_HEIGHT / 2 + PADDING
        return int(min(math.sqrt(extra**2 + 2 * n_entries) - extra, sys.maxsize))

    def factorise(self, fill: Callable[[int, Floats], None], diagonal: Floats) -> bool:
        """Factorise H + diag(diagonal), and return whether that is positive definite.

        `fill(first, band)` writes the top rows of H[first:, first:], with zeros in the padding.
        """
        size, used = len(diagonal), 0
        self._offsets = np.empty(size, dtype=np.intp)
        for first in range(0, size, BAND_HEIGHT):
            height, width = min(BAND_HEIGHT, size - first), padded(size) - first
            band = self._data[used : used + height * width].reshape(height, width)
            own, columns = np.arange(height), np.arange(first, first + width)
            self._offsets[first + own] = used - first + width * own
            used += band.size
            fill(first, band)
            band[own, own] += diagonal[first + own]
            earlier = self._offsets[:first]
            subtract_product(self._worker, band, self._data, earlier, columns[:height], columns)
            if not factorise_square(band):
                return False
            substitute(self._worker, band, band, padded(height))
        return True

    def solve(self, vectors: Floats) -> Floats:
        """Each row of `vectors`, times the inverse of the matrix."""
        return solve_bands(self._data, self._offsets, vectors)
