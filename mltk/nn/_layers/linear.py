"""The fully connected layer."""

import math

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .._checks import check_flag, check_integer
from .._tensor import Tensor, matmul, operands, record
from .module import WeightedLayer, new_bias, new_weight


class Linear(WeightedLayer):
    """The fully connected layer, ``x @ weight.T + bias``, over the input's last axis.

    Parameters
    ----------
    in_features, out_features : int
    bias : bool, default=True
    dtype : dtype, default=float32

    Attributes
    ----------
    weight : Tensor of shape (out_features, in_features)
    bias : Tensor of shape (out_features,), or None
    """

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        *,
        dtype: DTypeLike = np.float32,
    ) -> None:
        self.in_features = check_integer("in_features", in_features)
        self.out_features = check_integer("out_features", out_features)
        self.weight = new_weight((out_features, in_features), dtype)
        self.bias = new_bias(out_features, dtype) if check_flag("bias", bias) else None

    def forward(self, x: ArrayLike) -> Tensor:
        """Map (..., in_features) to (..., out_features)."""
        self._require_weights()
        weight, x = operands(self.weight, x)
        if x.shape[-1:] != (self.in_features,):
            raise ValueError(f"{self!r} cannot take an input of shape {x.shape}.")
        if x.ndim == 2:
            return affine(x, weight, self.bias)
        rows = x.reshape(math.prod(x.shape[:-1]), self.in_features)
        return affine(rows, weight, self.bias).reshape(*x.shape[:-1], self.out_features)


def affine(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """Return ``x @ weight.T + bias`` as one node, since most networks spend their time here."""
    values = x.data @ weight.data.T
    if bias is not None:
        values += bias.data
    return record(
        values,
        (x, lambda g, y: matmul(g, weight)),
        (weight, lambda g, y: matmul(g.swapaxes(0, 1), x)),
        *([] if bias is None else [(bias, lambda g, y: g.sum(0))]),
    )
