"""Clipping of all the gradients together."""

import math

import numpy as np

from .._checks import Array, check_number, check_positive
from .._row_sparse import RowSparse
from ._base import Parameters, gradient_of, parameter_list


def clip_grad_norm(parameters: Parameters, max_norm: float, norm_type: float = 2) -> float:
    """Scale the gradients in place, so that their joint norm is at most `max_norm`.

    Parameters
    ----------
    parameters : Tensor or iterable of Tensor
        Those without a gradient are skipped.
    max_norm : float
    norm_type : float, default=2
        The p of the p-norm, which may be infinity.

    Returns
    -------
    float
        The norm before scaling. If it is not finite, the gradients are left as they are.
    """
    max_norm = max_norm if max_norm == math.inf else check_number("max_norm", max_norm)
    p = norm_type if norm_type == math.inf else check_positive("norm_type", norm_type)
    distinct = {id(parameter): parameter for parameter in parameter_list(parameters)}
    gradients = [
        gradient.rows if isinstance(gradient, RowSparse) else gradient
        for gradient in map(gradient_of, distinct.values())
        if gradient is not None
    ]
    norm = _norm(np.array([_norm(gradient, p) for gradient in gradients]), p)
    factor = max_norm / (norm + 1e-6)
    if math.isfinite(norm) and factor < 1:
        for gradient in gradients:
            np.multiply(gradient, factor, out=gradient, dtype=np.float64)
    return norm


def _norm(values: Array, p: float) -> float:
    magnitudes = np.abs(values, dtype=np.float64)
    largest = float(magnitudes.max(initial=0))
    if p == math.inf or not 0 < largest < math.inf:
        return largest
    # Dividing by the largest magnitude first keeps the powers from overflowing.
    return largest * float(((magnitudes / largest) ** p).sum() ** (1 / p))
