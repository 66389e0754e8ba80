"""The kernel matrix of some rows, as an interior-point method uses it: whole, or of low rank."""

from typing import Protocol

import numpy as np

from ...arrays import Floats, Indices
from ...kernels import Kernel
from ...linalg import PackedCholesky, padded, subtract_product
from ...parallel import Worker


class Hessian(Protocol):
    """A symmetric matrix K, and the factor of one of its blocks plus a diagonal."""

    is_costly: bool  # whether a smaller block saves more than some extra products cost

    def multiply(self, vector: Floats) -> Floats:
        """K times the vector."""

    def factorise(self, block: Indices, diagonal: Floats) -> bool:
        """Factorise K[block, block] + diag(diagonal); return whether it is positive definite."""

    def solve(self, vectors: Floats) -> Floats:
        """Each row of `vectors`, times the inverse of what was factorised."""


class DenseHessian:
    """Stores only the factor. Computing K anew costs little beside factorising it."""

    is_costly = True

    def __init__(self, kernel: Kernel, worker: Worker, rows: Indices) -> None:
        self._kernel, self._worker, self._rows = kernel, worker, rows
        self._cholesky = PackedCholesky(worker, len(rows))

    def multiply(self, vector: Floats) -> Floats:
        used = np.flatnonzero(vector)
        weights = vector[None, used].copy()
        return self._kernel.matmul(self._worker, self._rows, self._rows[used], weights)[:, 0]

    def factorise(self, block: Indices, diagonal: Floats) -> bool:
        rows = self._rows[block]

        def fill(first: int, band: Floats) -> None:
            targets = rows[first : first + len(band)]
            self._kernel.fill_padded(self._worker, targets, rows[first:], band)

        return self._cholesky.factorise(fill, diagonal)

    def solve(self, vectors: Floats) -> Floats:
        return self._cholesky.solve(vectors)


class LowRankHessian:
    """K = L'L. By Woodbury's identity, only I + L D^-1 L' is factorised, which has L's height.

    Products are by `einsum`, which unlike `@` never calls a threaded BLAS.
    """

    is_costly = False

    def __init__(self, worker: Worker, factor: Floats, size: int) -> None:
        self._worker, self._data, self._factor = worker, factor.reshape(-1), factor[:, :size]
        self._starts = np.arange(len(factor)) * factor.shape[1]
        self._cholesky = PackedCholesky(worker, len(factor))
        self._block, self._weights = np.arange(size), np.ones(size)

    def multiply(self, vector: Floats) -> Floats:
        result: Floats = np.einsum(
            "k,ki->i", np.einsum("ki,i->k", self._factor, vector), self._factor
        )
        return result

    def factorise(self, block: Indices, diagonal: Floats) -> bool:
        self._block, self._weights = block, np.zeros(len(self._weights))
        self._weights[block] = 1 / diagonal
        negated = -self._weights[block]

        def fill(first: int, band: Floats) -> None:
            starts = self._starts[first:]
            band[:], rights = 0, np.resize(starts, padded(len(starts)))
            lefts = starts[: len(band)]
            subtract_product(self._worker, band, self._data, block, lefts, rights, negated)
            band[:, len(starts) :] = 0

        return self._cholesky.factorise(fill, np.ones(len(self._factor)))

    def solve(self, vectors: Floats) -> Floats:
        whole = np.zeros((len(vectors), len(self._weights)))
        whole[:, self._block] = vectors
        inner = self._cholesky.solve(np.einsum("ki,vi->vk", self._factor, whole * self._weights))
        whole -= np.einsum("vk,ki->vi", inner, self._factor)
        return (whole * self._weights).take(self._block, axis=1)
