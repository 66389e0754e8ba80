"""Pooling layers."""

import numpy as np
from numpy.typing import ArrayLike

from .._checks import ArgumentError, Array
from .._operations.windows import Pair, Window
from .._tensor import Tensor, as_float_tensor, linear_map
from .module import Module


class _Pool2d(Module):
    def __init__(
        self, kernel_size: int | Pair, stride: int | Pair | None = None, padding: int | Pair = 0
    ) -> None:
        window = Window.checked(kernel_size, kernel_size if stride is None else stride, padding)
        self.kernel_size, self.stride, self.padding, _ = window
        if any(2 * pad > size for pad, size in zip(window.padding, window.size, strict=True)):
            raise ArgumentError("padding", "at most half of kernel_size", padding)

    def _unfold(self, x: ArrayLike, fill: float) -> Tensor:
        window = Window(self.kernel_size, self.stride, self.padding, dilation=(1, 1))
        return window.unfold(as_float_tensor(x), fill)


class MaxPool2d(_Pool2d):
    """The maximum of each window. In a tie, the first element gets the gradient.

    Parameters
    ----------
    kernel_size : int or (int, int)
    stride : int or (int, int), default=kernel_size
    padding : int or (int, int), default=0
        Pixels of minus infinity added on each side.
    """

    def forward(self, x: ArrayLike) -> Tensor:
        """Pool images of shape (samples, channels, height, width)."""
        patches = self._unfold(x, -np.inf)
        shape, argmax = patches.shape, patches.data.argmax(1, keepdims=True)

        def scatter(gradient: Array) -> Array:
            whole = np.zeros(shape, gradient.dtype)
            np.put_along_axis(whole, argmax, gradient[:, None], 1)
            return whole

        maxima = linear_map(
            patches, lambda values: np.take_along_axis(values, argmax, 1)[:, 0], scatter
        )
        return maxima.swapaxes(0, 1)


class AvgPool2d(_Pool2d):
    """The mean of each window.

    Parameters
    ----------
    kernel_size : int or (int, int)
    stride : int or (int, int), default=kernel_size
    padding : int or (int, int), default=0
        Zeros added on each side. They count towards the mean.
    """

    def forward(self, x: ArrayLike) -> Tensor:
        """Pool images of shape (samples, channels, height, width)."""
        return self._unfold(x, 0).mean(1).swapaxes(0, 1)
