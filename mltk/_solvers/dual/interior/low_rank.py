"""A pivoted Cholesky factor that stops at a kernel matrix's numerical rank."""

import numpy as np

from ...arrays import Floats, Indices
from ...kernels import Kernel
from ...linalg import PADDING, padded, substitute, subtract_product
from ...parallel import Worker

N_CANDIDATES = 2 * PADDING  # pivots tried at a time
LEAST_PIVOT = 1e-3  # pivots above this share of the largest keep rounding errors from growing


def kernel_diagonal(kernel: Kernel, worker: Worker, rows: Indices) -> Floats:
    """K[i, i] for each of the rows."""
    diagonal = np.empty(len(rows))
    for first in range(0, len(rows), N_CANDIDATES):
        part = slice(first, first + N_CANDIDATES)
        diagonal[part] = kernel.block(worker, rows[part]).diagonal()
    return diagonal


def pivoted_cholesky(
    kernel: Kernel,
    worker: Worker,
    rows: Indices,
    diagonal: Floats,
    negligible: Floats,
    max_rank: int,
) -> Floats | None:
    """A padded L for which the diagonal of K[rows, rows] - L'L is negligible, if there is one.

    Candidates for pivots are drawn at random in proportion to that diagonal, since its largest
    entries are mostly neighbours, and one would do for all.
    """
    factor = np.empty((max_rank, padded(len(rows))))
    data, columns = factor.reshape(-1), np.arange(factor.shape[1])
    left_over, rank = diagonal.copy(), 0
    rng = np.random.default_rng(0)
    while len(open_rows := np.flatnonzero(left_over > negligible)):
        candidates = _draw(open_rows, left_over[open_rows], rng)
        depths = np.arange(rank) * factor.shape[1]
        square = np.empty((len(candidates), N_CANDIDATES))
        kernel.fill_padded(worker, rows[candidates], rows[candidates], square)
        rights = np.resize(candidates, N_CANDIDATES)
        subtract_product(worker, square, data, depths, candidates, rights)
        least = np.maximum(negligible[candidates], LEAST_PIVOT * left_over[open_rows].max())
        chosen, triangle = _choose_pivots(square[:, : len(candidates)], least)
        if rank + len(chosen) > max_rank:
            return None
        left_over[candidates] = square.diagonal()
        if chosen:
            pivots, band = candidates[chosen], factor[rank : rank + len(chosen)]
            kernel.fill_padded(worker, rows[pivots], rows, band)
            subtract_product(worker, band, data, depths, pivots, columns)
            substitute(worker, triangle, band, 0)
            left_over -= np.einsum("ki,ki->i", band, band)[: len(rows)]
            left_over[pivots] = 0
            rank += len(chosen)
    is_semidefinite = (left_over >= -negligible / LEAST_PIVOT).all()
    return factor[:rank] if rank and is_semidefinite else None


def _draw(items: Indices, weights: Floats, rng: np.random.Generator) -> Indices:
    """The heaviest item and some others, without replacement."""
    if len(items) <= N_CANDIDATES:
        return items
    waits = rng.standard_exponential(len(items)) / weights
    waits[weights.argmax()] = 0
    return items[np.sort(np.argpartition(waits, N_CANDIDATES)[:N_CANDIDATES])]


def _choose_pivots(square: Floats, least: Floats) -> tuple[list[int], Floats]:
    """Take the largest pivot while any is above its least; return them and their factor."""
    rest, chosen, factor_rows = square.copy(), [], []
    while (offers := np.where(rest.diagonal() > least, rest.diagonal(), 0)).any():
        pivot = int(offers.argmax())
        row = rest[pivot] / np.sqrt(offers[pivot])
        rest -= row[:, None] * row
        rest[pivot, pivot] = 0
        chosen.append(pivot)
        factor_rows.append(row)
    return chosen, np.reshape(factor_rows, (len(chosen), len(square)))[:, chosen]
