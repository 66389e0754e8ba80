"""Sliding windows over images: the im2col step of convolution and pooling."""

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
        """Turn (N, C, H, W) images into patches of shape (C, window area, N, rows, columns)."""
        if images.ndim != 4:
            raise ValueError(
                f"Images must have shape (samples, channels, height, width); got {images.shape}."
            )
        padded = self._pad(images, fill).swapaxes(0, 1)
        shape = padded.shape
        slices = list(product(self._slices(0, shape[2]), self._slices(1, shape[3])))

        def gather(values: Array) -> Array:
            return np.stack([values[..., rows, columns] for rows, columns in slices], axis=1)

        def scatter(patches: Array) -> Array:
            values = np.zeros(shape, patches.dtype)
            for offset, (rows, columns) in enumerate(slices):
                values[..., rows, columns] += patches[:, offset]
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

    def _slices(self, axis: int, length: int) -> list[slice]:
        """Return, for each offset in the window along an axis, the pixels that it covers."""
        extent = self.dilation[axis] * (self.size[axis] - 1) + 1
        if extent > length:
            raise ValueError(
                f"The window's {('height', 'width')[axis]} is {extent}, "
                f"but the padded image's is only {length}."
            )
        return [
            slice(start, start + length - extent + 1, self.stride[axis])
            for start in range(0, extent, self.dilation[axis])
        ]
