"""The convolutional layer."""

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .._checks import ArgumentError, check_flag, check_integer
from .._operations.windows import Pair, Window
from .._tensor import Tensor, operands
from .module import WeightedLayer, new_bias, new_weight


class Conv2d(WeightedLayer):
    """Cross-correlation of images, of shape (samples, channels, height, width), with filters.

    Parameters
    ----------
    in_channels, out_channels : int
    kernel_size : int or (int, int)
    stride : int or (int, int), default=1
    padding : int or (int, int), default=0
        Zeros added on each side.
    dilation : int or (int, int), default=1
        The distance between a filter's elements.
    groups : int, default=1
        Split the channels into this many groups, each with filters of its own.
    bias : bool, default=True
    dtype : dtype, default=float32

    Attributes
    ----------
    weight : Tensor of shape (out_channels, in_channels / groups, kernel height, kernel width)
    bias : Tensor of shape (out_channels,), or None
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: int | Pair,
        stride: int | Pair = 1,
        padding: int | Pair = 0,
        dilation: int | Pair = 1,
        groups: int = 1,
        bias: bool = True,
        *,
        dtype: DTypeLike = np.float32,
    ) -> None:
        self.in_channels = check_integer("in_channels", in_channels)
        self.out_channels = check_integer("out_channels", out_channels)
        window = Window.checked(kernel_size, stride, padding, dilation)
        self.kernel_size, self.stride, self.padding, self.dilation = window
        self.groups = check_integer("groups", groups)
        if in_channels % groups or out_channels % groups:
            raise ArgumentError("groups", "a divisor of in_channels and out_channels", groups)
        self.weight = new_weight((out_channels, in_channels // groups, *window.size), dtype)
        self.bias = new_bias(out_channels, dtype) if check_flag("bias", bias) else None

    def forward(self, x: ArrayLike) -> Tensor:
        """Filter the images, by one matrix product for each group."""
        self._require_weights()
        weight, x = operands(self.weight, x)
        if x.ndim != 4 or x.shape[1] != self.in_channels:
            raise ValueError(
                f"Conv2d needs shape (samples, {self.in_channels}, height, width); got {x.shape}."
            )
        patches = Window(self.kernel_size, self.stride, self.padding, self.dilation).unfold(x)
        filters = weight.reshape(self.groups, self.out_channels // self.groups, -1)
        y = filters @ patches.reshape(self.groups, filters.shape[2], -1)
        y = y.reshape(self.out_channels, *patches.shape[2:]).swapaxes(0, 1)
        return y if self.bias is None else y + self.bias.reshape(-1, 1, 1)
