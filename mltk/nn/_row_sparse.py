"""An array that stores only some of its rows."""

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ._checks import Array, Shape, check_indices, check_integer, check_real_array


class RowSparse:
    """An array that is zero outside a few rows, such as the gradient of an embedding table.

    Assign one to a parameter's ``grad``. ``numpy.asarray`` makes it dense.

    Parameters
    ----------
    indices : array-like of shape (n,)
        The numbers of the rows. Rows with the same number are added.
    rows : array-like of shape ``(n, *shape[1:])``
        Their values.
    shape : tuple of int
        The shape of the whole array.

    Attributes
    ----------
    indices, rows : ndarray
        Sorted by row number, each row once.
    shape : tuple of int
    """

    def __init__(self, indices: ArrayLike, rows: ArrayLike, shape: Shape) -> None:
        self.shape = tuple(check_integer("Each length of the shape", n, 0, 2**62) for n in shape)
        if not self.shape:
            raise ValueError("A row-sparse array needs at least one dimension.")
        indices = check_indices("indices", indices, self.shape[0])
        rows = check_real_array("rows", rows)
        if indices.ndim != 1 or rows.shape != (len(indices), *self.shape[1:]):
            raise ValueError(
                f"Indices of shape {indices.shape} and rows of shape {rows.shape} "
                f"do not make an array of shape {self.shape}."
            )
        self.indices, places = np.unique(indices, return_inverse=True)
        self.rows = np.zeros((len(self.indices), *self.shape[1:]), rows.dtype)
        np.add.at(self.rows, places, rows)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("A row-sparse array cannot be made dense without a copy.")
        dense = np.zeros(self.shape, self.rows.dtype if dtype is None else dtype)
        dense[self.indices] = self.rows
        return dense

    def __repr__(self) -> str:
        return f"RowSparse({self.indices!r}, {self.rows!r}, {self.shape})"
