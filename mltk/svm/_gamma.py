"""The number that the `gamma` parameter stands for."""

import numpy as np
import scipy.sparse as sp

from .._solvers.arrays import Floats, Matrix
from .._solvers.kernels.rows import row_moments


def resolve_gamma(gamma: float | str, X: Matrix, weights: Floats) -> float:
    """Resolve "scale" and "auto" on this data, with each row counted by its weight."""
    if not isinstance(gamma, str):
        return float(gamma)
    if gamma == "auto":
        return float(1 / X.shape[1])
    if not weights.all():
        X, weights = X[weights > 0], weights[weights > 0]
    with np.errstate(all="ignore"):
        shares = weights / weights.max()
        spread = _total_variance(X, shares / shares.sum())
    if spread == 0 and _is_constant(X):
        return 1.0
    if not np.finfo(float).tiny < spread < np.inf:
        raise ValueError(
            "The variance of X is too large or too small to give a finite gamma='scale'. Rescale X."
        )
    return 1 / spread


def _total_variance(X: Matrix, shares: Floats) -> float:
    """n_features * X.var(): the variance within the rows, plus that between them."""
    means, squared_deviations = row_moments(X)
    means -= means[0]  # so that constant data has no variance at all
    # Sums, not dot products: those would leave BLAS threads spinning against the solver's.
    means -= (shares * means).sum()
    return float((shares * (squared_deviations + X.shape[1] * means**2)).sum())


def _is_constant(X: Matrix) -> bool:
    values = X.data if sp.issparse(X) else X
    has_zeros = values.size < X.shape[0] * X.shape[1]
    return bool((values == (0 if has_zeros else values.flat[0])).all())
