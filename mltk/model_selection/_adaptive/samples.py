"""Growing samples of the rows of each split.

A sample takes training rows from the split's training rows alone, and test rows from its test
rows, so groups stay apart and the past stays before the future.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import is_regressor
from sklearn.utils.multiclass import type_of_target

from ..._solvers import Indices
from .._data import Split

GROWTH = 3  # Each sample has this many times the rows of the one before.
SMALL_SAMPLE = 500  # the least training rows in each of the two largest samples
LARGE_SAMPLE = 2000  # the least training rows for which a further, smaller sample is taken
LEAST_TEST_ROWS = 1500  # A sample is tested on this many rows, or on as many as it trains on.
LEAST_PER_CLASS = 20  # Inner folds, and samplers that look for neighbours, need this many rows.


class Sampler:
    """Draws nested samples that keep the classes' shares, but never thin out a rare class."""

    def __init__(
        self, estimator: Any, n_rows: int, y: Any, split: Split, rng: np.random.RandomState
    ) -> None:
        self._priority = rng.permutation(n_rows)
        self._strata = _strata(estimator, y, n_rows)
        self._has_weight = np.ones(n_rows, dtype=bool)
        for name, weights in split.fit_params.items():
            if name.endswith("sample_weight") and np.shape(weights) == (n_rows,):
                self._has_weight &= np.asarray(weights) != 0

    def sizes(self, split: Split) -> list[int]:
        """The rising sizes of the samples to take before all of this split's training rows."""
        sizes: list[int] = []
        larger = n_rows = int(self._has_weight[split.train].sum())
        while (size := n_rows // GROWTH ** (len(sizes) + 1)) >= (
            SMALL_SAMPLE if len(sizes) < 2 else LARGE_SAMPLE
        ):
            taken = len(self._draw(split.train, size))
            if 3 * taken > 2 * larger:  # most classes are rare
                break
            sizes.insert(0, size)
            larger = taken
        return sizes

    def sample(self, split: Split, size: int) -> Split:
        """The split with about `size` training rows."""
        test = self._draw(split.test, max(size, LEAST_TEST_ROWS))
        return replace(split, train=self._draw(split.train, size), test=test)

    def _draw(self, rows: Indices, size: int) -> Indices:
        """About `size` of the rows, in their own order."""
        if len(rows) <= size or not self._has_weight[rows].any():
            return rows
        rows = rows[self._has_weight[rows]]
        strata = self._strata[rows]
        counts = np.bincount(strata)
        quotas = np.maximum(LEAST_PER_CLASS, np.round(counts * size / len(rows)))
        order = np.lexsort((self._priority[rows], strata))
        places = np.arange(len(rows)) - (np.cumsum(counts) - counts)[strata[order]]
        return rows[np.sort(order[places < quotas[strata[order]]])]


def _strata(estimator: Any, y: Any, n_rows: int) -> Indices:
    """Each row's class. A row with several labels goes with the rarest of them."""
    kind = None if y is None or is_regressor(estimator) else type_of_target(y)
    if kind in ("binary", "multiclass"):
        return np.unique(np.ravel(y), return_inverse=True)[1]
    strata = np.zeros(n_rows, dtype=np.intp)
    if kind == "multilabel-indicator":
        labels = sp.csc_array(y if sp.issparse(y) else np.asarray(y))
        for label in np.argsort(-np.diff(labels.indptr), kind="stable"):
            strata[labels.indices[labels.indptr[label] : labels.indptr[label + 1]]] = label + 1
    return strata
