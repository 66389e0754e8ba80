"""A guess at a task's solution, and how one is taken from a model of other rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from ..arrays import Floats, Indices, Matrix, as_float64
from ..dual import SavedProduct
from ..models import Model
from ..rows import canonical, row_hashes

# Rows count as the old ones, rescaled, if they are nearer to those than this share of the squared
# distance to other rows.
NEARBY = 0.25


@dataclass(frozen=True)
class WarmStart:
    """A guess at the solution. The solver makes it feasible, and drops it if zero is better.

    Attributes
    ----------
    support, coef
        As in `Model`. A support vector that is no longer among the rows has the row -1.
    C
        The cost that the guess was fitted with, if that may differ from the new one.
    is_support_known
        Whether the new support vectors are nearly the same, as in a fold of the same task.
    products
        By problem, K @ beta on the same `Gram` and rows. Only a path of C saves these.
    """

    support: Indices
    coef: Floats
    C: float | None = None
    is_support_known: bool = False
    products: Mapping[int, SavedProduct] = field(default_factory=dict)


def warm_start_from(model: Model, X: Any, C: float) -> WarmStart | None:
    """Follow a model's support vectors into the rows X, which may have grown, moved or shuffled.

    Vectors are found by their values. If few are, they are taken to be where they were, provided
    that the rows there are like them, as after a scaler was fitted again.
    """
    old, new = _as_matrix(model.vectors), _as_matrix(X)
    support = np.asarray(model.support, dtype=np.intp)
    if old is None or new is None:  # a precomputed matrix, or objects that only a callable knows
        return WarmStart(support, model.coef, C)
    if old.shape[1] != new.shape[1]:
        return None
    if len(support) != old.shape[0]:  # a model file does not number its vectors
        support = np.full(old.shape[0], -1)
    support = np.where((support >= 0) & (support < new.shape[0]), support, -1)
    found = _find(row_hashes(old), row_hashes(new), support)
    if 2 * np.count_nonzero(found >= 0) < len(found) and _are_nearby(old, new, support):
        found = support
    return WarmStart(found, model.coef, C) if (found >= 0).any() else None


def _as_matrix(X: Any) -> Matrix | None:
    if sp.issparse(X):
        return as_float64(canonical(X))
    is_numeric = hasattr(X, "shape") and len(X.shape) == 2 and np.asarray(X).dtype.kind in "biuf"
    return as_float64(X) if is_numeric else None


def _find(wanted: NDArray[np.uint64], hashes: NDArray[np.uint64], places: Indices) -> Indices:
    """Where each wanted hash is, or -1. Unless all are in their places, equal ones go in order."""
    if (places >= 0).all() and np.array_equal(hashes[places], wanted):
        return places
    order, own_order = hashes.argsort(kind="stable"), wanted.argsort(kind="stable")
    own = wanted[own_order]
    spots = hashes[order].searchsorted(own) + np.arange(len(own)) - own.searchsorted(own)
    rows = order[np.minimum(spots, len(order) - 1)]
    found = np.empty_like(places)
    found[own_order] = np.where((spots < len(order)) & (hashes[rows] == own), rows, -1)
    return found


def _are_nearby(old: Matrix, new: Matrix, places: Indices) -> bool:
    kept = np.flatnonzero(places >= 0)
    if not len(kept):
        return False

    def squared_distance(rows: Indices) -> float:
        difference = sp.csr_array(old[kept]) - sp.csr_array(new[rows])
        return float(np.square(difference.data).sum())

    with np.errstate(over="ignore"):
        return squared_distance(places[kept]) <= NEARBY * squared_distance(np.roll(places[kept], 1))
