"""Find a point in the middle of the rows. Sums of products cancel less around it."""

import numpy as np
import scipy.sparse as sp

from ..arrays import Floats, Matrix
from .sparse import features_in_use

SAMPLE_ROWS = 63
# Wider rows are sampled more thinly, so that sorting the sample costs less than a pass over X.
WIDE, LEAST_SAMPLE_ROWS, ROWS_PER_SAMPLE = 1024, 7, 32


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


def subtract(X: Matrix, centre: Floats) -> Matrix:
    """X - centre, in the storage of X."""
    if not centre.any():
        return X
    if not sp.issparse(X):
        return X - centre
    return X - sp.csr_array(centre[None])[np.zeros(X.shape[0], dtype=int)]
