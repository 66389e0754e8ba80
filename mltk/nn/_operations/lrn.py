"""Local response normalization.

With W the sum over a window of channels, and W' the sum over its mirror image::

    s  = k + (alpha / size) W(x^2)
    y  = x s^-beta
    dx = dy s^-beta - (2 alpha beta / size) x W'(dy y / s)
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._checks import Array, check_axis, check_integer, check_number, check_positive
from .._graph import grad_mode
from .._tensor import Tensor, as_float_tensor, linear_map, record

BLOCK_SIZE = 2**16  # elements, so that a block's temporaries stay in the cache


def lrn(
    x: ArrayLike, size: int, alpha: float = 1e-4, beta: float = 0.75, k: float = 2, axis: int = 1
) -> Tensor:
    """Divide each element by a power of the sum of squares over the neighbouring channels.

    The result is ``x / (k + alpha / size * sum(x_j ** 2)) ** beta``. For channel i, j runs from
    ``i - size // 2`` to ``i + (size - 1) // 2``, and channels out of range count as 0.

    Parameters
    ----------
    x : array-like
    size : int
        The number of channels in the window.
    alpha : float, default=1e-4
    beta : float, default=0.75
    k : float, default=2
        PyTorch's default is 1.
    axis : int, default=1
        The channel axis: 1 for NCHW, -1 for channels last.

    Returns
    -------
    Tensor
    """
    x = as_float_tensor(x)
    if x.dtype == np.float16:  # the square of 256 would overflow
        return lrn(x.astype(np.float32), size, alpha, beta, k, axis).astype(np.float16)
    norm = Normalization.checked(size, alpha, beta, k)
    axis = check_axis(axis, x.ndim)
    grouped = x.reshape(math.prod(x.shape[:axis]), x.shape[axis], math.prod(x.shape[axis + 1 :]))

    def backward(g: Tensor, y: Tensor) -> Tensor:
        if grad_mode.enabled:
            return norm.recorded_backward(grouped, y, g)
        return record(norm.backward(grouped.data, g.data))

    return record(norm.forward(grouped.data), (grouped, backward)).reshape(x.shape)


class Normalization(NamedTuple):
    """The formulas, for arrays of shape (outer, channels, inner)."""

    size: int
    alpha: float
    beta: float
    k: float

    @classmethod
    def checked(cls, size: int, alpha: float, beta: float, k: float) -> "Normalization":
        return cls(
            check_integer("size", size),
            check_number("alpha", alpha),
            check_number("beta", beta),
            check_positive("k", k),
        )

    def forward(self, x: Array) -> Array:
        y = np.empty(x.shape, x.dtype)
        for block in _blocks(x):
            np.multiply(x[block], self._power(self._scale(x[block])), out=y[block])
        return y

    def backward(self, x: Array, dy: Array) -> Array:
        """Return dx. It recomputes s, which is faster than storing it in the forward pass."""
        dx = np.empty(x.shape, x.dtype)
        for block in _blocks(x):
            values = np.ascontiguousarray(x[block])
            scale = self._scale(values)
            direct = dy[block] * self._power(scale)
            through_scale = self._mirrored_sum(direct * values / scale)
            through_scale *= values
            through_scale *= 2 * self.alpha * self.beta / self.size
            np.subtract(direct, through_scale, out=dx[block])
        return dx

    def recorded_backward(self, x: Tensor, y: Tensor, dy: Tensor) -> Tensor:
        """Return dx by tensor operations, so that it can be differentiated again."""
        squares = linear_map(x * x, self._window_sum, self._mirrored_sum)
        scale = self.k + self.alpha / self.size * squares
        through_scale = linear_map(dy * y / scale, self._mirrored_sum, self._window_sum)
        return dy * scale**-self.beta - 2 * self.alpha * self.beta / self.size * x * through_scale

    def _scale(self, x: Array) -> Array:
        scale = self._window_sum(np.square(x))
        scale *= self.alpha / self.size
        scale += self.k
        return scale

    def _power(self, scale: Array) -> Array:
        # NumPy has vector loops for log and exp on more processors than for power.
        power: Array = np.log(scale)
        power *= -self.beta
        return np.exp(power, out=power)

    def _window_sum(self, values: Array) -> Array:
        return _sum_neighbours(values, self.size // 2, (self.size - 1) // 2)

    def _mirrored_sum(self, values: Array) -> Array:
        return _sum_neighbours(values, (self.size - 1) // 2, self.size // 2)


def _sum_neighbours(values: Array, before: int, after: int) -> Array:
    """Sum each window from shifted copies. A running sum loses precision after a large value."""
    total = values.copy()
    farthest = values.shape[1] - 1
    for shift in range(1, min(before, farthest) + 1):
        total[:, shift:] += values[:, :-shift]
    for shift in range(1, min(after, farthest) + 1):
        total[:, :-shift] += values[:, shift:]
    return total


def _blocks(x: Array) -> Iterator[tuple[slice, slice, slice]]:
    """Cut the array into pieces that each hold all the channels."""
    if not x.size:
        return
    outer, channels, inner = x.shape
    width = min(inner, max(BLOCK_SIZE // channels, 1))
    height = max(BLOCK_SIZE // (channels * width), 1)
    for top in range(0, outer, height):
        for left in range(0, inner, width):
            yield slice(top, top + height), slice(None), slice(left, left + width)
