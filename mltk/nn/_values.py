"""The base class of `Tensor`: its array, and conversions to NumPy's and Python's types."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ._checks import Array, Shape, check_real_array


class VersionedArray:
    """An array that counts its modifications, so that a backward pass can detect stale values."""

    __slots__ = ("_data", "_version")

    _data: Array
    _version: int

    @property
    def data(self) -> Array:
        """The values. Assigning copies new ones of the same shape into the same array."""
        return self._data

    @data.setter
    def data(self, values: ArrayLike) -> None:
        if values is not self._data:
            values = check_real_array("data", values)
            if values.shape != self.shape:
                raise ValueError(f"data must have shape {self.shape}; got {values.shape}.")
            self._data[...] = values
        self._version += 1

    @property
    def shape(self) -> Shape:
        """The length of each axis."""
        return self._data.shape

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return self._data.ndim

    @property
    def size(self) -> int:
        """The number of elements."""
        return self._data.size

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the elements."""
        return self._data.dtype

    def item(self) -> float:
        """Return the only element as a Python number."""
        value: float = self._data.item()
        return value

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self._data, dtype) if copy else np.asarray(self._data, dtype)

    def __float__(self) -> float:
        return float(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __bool__(self) -> bool:
        return bool(self._data)

    def __len__(self) -> int:
        return len(self._data)

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec else repr(self)
