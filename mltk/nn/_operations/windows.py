"""Sliding windows over images: the step that convolution and pooling share."""

from itertools import product
from typing import NamedTuple, TypeAlias

import numpy as np

from .._checks import Array, check_pair
from .._tensor import Tensor, linear_map, record

Pair: TypeAlias = tuple[int, int]


class Window(NamedTuple):
    """The geometry of a window, each field as (height, width)."""

    size: Pair
    stride: Pair
    padding: Pair
    dilation: Pair

    @classmethod
    def checked(
        cls, size: int | Pair, stride: int | Pair, padding: int | Pair, dilation: int | Pair = 1
    ) -> "Window":
        return cls(
            check_pair("kernel_size", size),
            check_pair("stride", stride),
            check_pair("padding", padding, least=0),
            check_pair("dilation", dilation),
        )

    def unfold(self, images: Tensor, fill: float = 0) -> Tensor:
        """Turn (N, C, H, W) images into (C, taps, N, rows, columns): what each tap sees."""
        if images.ndim != 4:
            raise ValueError(
                f"Images must have shape (samples, channels, height, width); got {images.shape}."
            )
        padded = self._pad(images, fill).swapaxes(0, 1)
        shape = padded.shape
        taps = list(product(self._taps(0, shape[2]), self._taps(1, shape[3])))

        def gather(values: Array) -> Array:
            return np.stack([values[..., rows, columns] for rows, columns in taps], axis=1)

        def scatter(seen: Array) -> Array:
            values = np.zeros(shape, seen.dtype)
            for tap, (rows, columns) in enumerate(taps):
                values[..., rows, columns] += seen[:, tap]
            return values

        return linear_map(padded, gather, scatter)

    def _pad(self, images: Tensor, fill: float) -> Tensor:
        top, left = self.padding
        if not top and not left:
            return images
        samples, channels, height, width = images.shape
        inside = np.s_[..., top : top + height, left : left + width]
        padded = np.full(
            (samples, channels, height + 2 * top, width + 2 * left), fill, images.dtype
        )
        padded[inside] = images.data
        return record(padded, (images, lambda g, y: g[inside]))

    def _taps(self, axis: int, length: int) -> list[slice]:
        """Return, for each tap along an axis, the pixels that it visits."""
        reach = self.dilation[axis] * (self.size[axis] - 1) + 1
        if reach > length:
            raise ValueError(
                f"The window's {('height', 'width')[axis]} is {reach}, "
                f"but the padded image's is only {length}."
            )
        return [
            slice(start, start + length - reach + 1, self.stride[axis])
            for start in range(0, reach, self.dilation[axis])
        ]
