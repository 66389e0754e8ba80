"""Read a model back from an estimator's fitted attributes, which anyone may have changed.

Nothing is cached, so a prediction always follows the attributes, and compiled code never sees
shapes or indices that were not checked in the same call.
"""

from typing import Any

import numpy as np
import scipy.sparse as sp

from ._coefficients import Coefficients
from ._data import as_float64, canonical, count_rows


def coefficients_of(estimator: Any, sign: float) -> Coefficients:
    """The coefficients in LIBSVM's signs, which are the public ones times `sign`."""
    coef, sizes = estimator.dual_coef_, np.ravel(estimator.n_support_).tolist()
    coef = sign * np.asarray(canonical(coef).toarray() if sp.issparse(coef) else coef, dtype=float)
    intercept = sign * np.asarray(estimator.intercept_, dtype=float)
    n_groups = len(estimator.classes_) if hasattr(estimator, "classes_") else 1
    _require(
        estimator,
        len(sizes) == n_groups
        and all(isinstance(size, int) and size >= 0 for size in sizes)
        and coef.shape == (max(1, n_groups - 1), sum(sizes))
        and intercept.shape == (max(1, n_groups * (n_groups - 1) // 2),),
        "n_support_, dual_coef_ and intercept_",
    )
    return Coefficients(sizes, coef, intercept)


def support_of(estimator: Any) -> Any:
    """What the kernel needs of the support vectors: rows, their numbers, or the user's objects."""
    kernel = estimator._kernel[0]
    if callable(kernel):
        support, is_valid = estimator._support_objects, True
    elif kernel == "precomputed":
        support = np.asarray(estimator.support_)
        is_valid = support.ndim == 1 and support.dtype.kind in "iu" and bool(np.all(support >= 0))
    else:
        support = as_float64(canonical(estimator.support_vectors_))
        width = getattr(estimator, "n_features_in_", support.shape[-1])
        is_valid = support.shape[1:] == (width,)
    is_valid = is_valid and count_rows(support) == np.shape(estimator.dual_coef_)[-1]
    _require(estimator, is_valid, "the support vectors and dual_coef_")
    return support


def _require(estimator: Any, condition: bool, names: str) -> None:
    if not condition:
        raise ValueError(
            f"The internal representation of {type(estimator).__name__} was altered: "
            f"{names} no longer fit together."
        )
