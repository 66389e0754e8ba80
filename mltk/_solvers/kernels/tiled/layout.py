"""What each layout of the tiles costs, judged by the values and never by their storage."""

import numpy as np
import scipy.sparse as sp

from ... import costs
from ...arrays import Floats, Matrix
from ...rows import sample_of, subtract
from .points import Points, centred_csr
from .tiles import Layout


def layout_costs(X: Matrix, centre: Floats) -> dict[Layout, float]:
    """What a kernel entry between rows like these costs in each layout."""
    sample, n_features = sample_of(X), X.shape[1]
    if sp.issparse(sample):
        counts = np.bincount(subtract(sample, centre).nonzero()[1], minlength=1)
    else:
        counts = np.count_nonzero(sample != centre, axis=0)
    n = sample.shape[0]
    nonzeros, shared = counts.sum() / n, counts @ (counts - 1) / max(1, n * (n - 1))
    return {
        Layout.DENSE: n_features,
        Layout.SPARSE: costs.SPARSE_VALUE
        * (nonzeros + 2)
        * (1 + n_features / costs.CACHED_FEATURES),
        Layout.INVERTED: costs.SPARSE_ENTRY + costs.SHARED_FEATURE * shared,
    }


def make_points(X: Matrix, centre: Floats, scale: float, measure: str, *, sparse: bool) -> Points:
    """(X - centre) * scale, for tiles that take sparse or dense rows."""
    if sp.issparse(X):
        return Points(X, subtract(X, centre), centre, scale, measure, sparse)
    return Points(X, centred_csr(X, centre) if sparse else X, centre, scale, measure, sparse)
