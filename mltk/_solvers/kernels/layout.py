"""Choose how the tiles hold the data, from its values and never from its storage."""

import numpy as np
import scipy.sparse as sp

from ..arrays import Floats, Indices, Matrix
from .points import Points, centred_csr
from .tiles import Layout

SAMPLE_ROWS = 63
# Wider rows are sampled more thinly, so that sorting the sample costs less than a pass over X.
WIDE, LEAST_SAMPLE_ROWS, ROWS_PER_SAMPLE = 1024, 7, 32
# What a kernel entry costs, in units of one feature of the dense layout.
SPARSE_COST = 1.4  # per non-zero, while the transposed sources stay in the cache
CACHED_FEATURES = 1000  # each further this many make that cost grow by as much again
INVERTED_COST = 25  # per feature that two rows share
INVERTED_OVERHEAD = 12
MOST_ENTRIES_PER_NONZERO = 5


def without_unused_features(X: Matrix, Z: Matrix) -> tuple[Matrix, Matrix]:
    """Renumber the features of very wide sparse data, so that memory follows those in use."""
    if not (sp.issparse(X) and sp.issparse(Z)) or X.shape[1] <= X.nnz + Z.nnz:
        return X, Z
    used = features_in_use(X, Z)
    narrow = renumbered(X, used)
    return narrow, narrow if Z is X else renumbered(Z, used)


def features_in_use(*matrices: Matrix) -> Indices:
    """The features that any of these sparse matrices stores, and always the first."""
    return np.unique(np.concatenate([[0], *(A.indices for A in matrices)]))


def renumbered(A: Matrix, used: Indices) -> Matrix:
    """Sparse A with only these features, which include all that it stores."""
    arrays = A.data, np.searchsorted(used, A.indices), A.indptr
    return sp.csr_array(arrays, shape=(A.shape[0], len(used)))


def sample_of(X: Matrix) -> Matrix:
    """A few rows, evenly spread."""
    n_rows, count = X.shape[0], SAMPLE_ROWS
    if X.shape[1] > WIDE:
        count = min(count, max(LEAST_SAMPLE_ROWS, n_rows // ROWS_PER_SAMPLE))
    return X[:: -(-n_rows // count)]


def centre_of(X: Matrix) -> Floats:
    """A median of each feature. Outliers do not move it, and subtracting it only adds zeros."""
    if not X.shape[0]:
        return np.zeros(X.shape[1])
    sample, centre = sample_of(X), np.zeros(X.shape[1])
    features: slice | np.ndarray = slice(None)
    if sp.issparse(sample):
        features = np.flatnonzero(2 * np.bincount(sample.indices) >= sample.shape[0])
        sample = sample[:, features].toarray()
    centre[features] = _column_medians(sample)
    return centre


def _column_medians(sample: Floats) -> Floats:
    if len(sample) > LEAST_SAMPLE_ROWS or sample.shape[1] <= WIDE:
        return np.asarray(np.sort(sample, axis=0)[len(sample) // 2])
    # Sorting has a fixed cost per column. A few long rows are faster to compare as wholes.
    rows, spare = list(sample.copy()), np.empty(sample.shape[1])
    while len(rows) > len(sample) // 2:
        largest = rows.pop()
        for k, row in enumerate(rows):
            rows[k], spare = np.minimum(row, largest, out=spare), row
            np.maximum(row, largest, out=largest)
    return np.asarray(largest)


def centre_row(X: Matrix, centre: Floats) -> Matrix:
    """A centre as one row like those of X. It may be that of X without its unused features."""
    if not sp.issparse(X):
        return centre[None]
    features = np.flatnonzero(centre)
    columns = features if len(centre) == X.shape[1] else features_in_use(X)[features]
    return sp.csr_array((centre[features], columns, [0, len(features)]), shape=(1, X.shape[1]))


def choose_layout(X: Matrix, centre: Floats) -> Layout:
    """The layout in which kernel entries between rows like these cost least."""
    costs = layout_costs(X, centre)
    return min(costs, key=costs.__getitem__)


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
        Layout.SPARSE: SPARSE_COST * (nonzeros + 2) * (1 + n_features / CACHED_FEATURES),
        Layout.INVERTED: INVERTED_OVERHEAD + INVERTED_COST * shared,
    }


def densified_if_full(X: Matrix) -> Matrix:
    """X as an array, unless that takes far more memory than it does."""
    is_full = sp.issparse(X) and X.shape[0] * X.shape[1] <= MOST_ENTRIES_PER_NONZERO * X.nnz
    return X.toarray() if is_full else X


def make_points(X: Matrix, centre: Floats, scale: float, measure: str, *, sparse: bool) -> Points:
    """(X - centre) * scale, for tiles that take sparse or dense rows."""
    if sp.issparse(X):
        return Points(X, subtract(X, centre), centre, scale, measure, sparse)
    return Points(X, centred_csr(X, centre) if sparse else X, centre, scale, measure, sparse)


def subtract(X: Matrix, centre: Floats) -> Matrix:
    """X - centre, in the storage of X."""
    if not centre.any():
        return X
    if not sp.issparse(X):
        return X - centre
    return X - sp.csr_array(centre[None])[np.zeros(X.shape[0], dtype=int)]
