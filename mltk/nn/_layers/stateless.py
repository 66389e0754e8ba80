"""Layers that only hold the settings of an operation."""

import math

from numpy.typing import ArrayLike

from .._checks import check_flag, check_integer
from .._operations.joining import MAX_COPIES, repeat
from .._operations.lrn import Normalization, lrn
from .._tensor import Tensor, as_tensor
from .module import Module


class LRN(Module):
    """Local response normalization across channels.

    Parameters
    ----------
    size, alpha, beta, k, axis
        As for `lrn`.
    """

    def __init__(
        self, size: int, alpha: float = 1e-4, beta: float = 0.75, k: float = 2, axis: int = 1
    ) -> None:
        self.size, self.alpha, self.beta, self.k = Normalization.checked(size, alpha, beta, k)
        self.axis = check_integer("axis", axis, -64, 63)

    def forward(self, x: ArrayLike) -> Tensor:
        """Normalize `x`."""
        return lrn(x, self.size, self.alpha, self.beta, self.k, self.axis)


class Repeat(Module):
    """Separate copies of the input, one for each branch of a network.

    Parameters
    ----------
    count, average
        As for `repeat`.
    """

    def __init__(self, count: int, average: bool = False) -> None:
        self.count = check_integer("count", count, most=MAX_COPIES)
        self.average = check_flag("average", average)

    def forward(self, x: ArrayLike) -> tuple[Tensor, ...]:
        """Copy `x`."""
        return repeat(x, self.count, self.average)


class Flatten(Module):
    """Each sample as one row."""

    def forward(self, x: ArrayLike) -> Tensor:
        """Map (samples, ...) to (samples, features)."""
        x = as_tensor(x)
        if not x.ndim:
            raise ValueError("Flatten needs an axis of samples; got a scalar.")
        return x.reshape(len(x), math.prod(x.shape[1:]))


class Reshape(Module):
    """Each sample in a new shape, such as a row of pixels as an image.

    Parameters
    ----------
    *shape : int
        The shape of one sample.
    """

    def __init__(self, *shape: int) -> None:
        self.shape = tuple(check_integer("Each length of the shape", length) for length in shape)

    def forward(self, x: ArrayLike) -> Tensor:
        """Map ``(samples, ...)`` to ``(samples, *shape)``."""
        x = as_tensor(x)
        if not x.ndim or math.prod(x.shape[1:]) != math.prod(self.shape):
            raise ValueError(f"{self!r} cannot take an input of shape {x.shape}.")
        return x.reshape(len(x), *self.shape)
