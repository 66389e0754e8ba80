"""MXNet's .params format: a list of arrays, with or without names. Numbers are little-endian.

::

    file   u64 0x112, u64 0, u64 count, arrays, u64 0 or count, names
    name   u64 length, UTF-8
    shape  i32 rank, i64 lengths
    array  u32 magic, i32 storage, [shape of the stored values], shape, i32 device, i32 id,
           i32 dtype, [i32 dtype and shape of each index array], values, [index arrays]

The parts in brackets belong to sparse arrays.
"""

import math
import os
import struct
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

import numpy as np
from scipy import sparse

from ._checks import Array, Shape, check_if_sparse
from ._row_sparse import RowSparse

FilePath: TypeAlias = str | os.PathLike[str]

FILE_MAGIC = 0x112
OLD_MAGIC = 0xF993FAC8  # has no storage field
ARRAY_MAGIC = 0xF993FAC9  # rank 0 stands for no array
SCALAR_MAGIC = 0xF993FACA  # rank 0 is a scalar, and -1 stands for no array
DENSE, ROW_SPARSE, CSR = range(3)  # also the number of index arrays
CPU = 1
DTYPES = [np.dtype(code) for code in ("<f4", "<f8", "<f2", "u1", "<i4", "i1", "<i8", "?")]

MAX_ARRAYS = 1_000_000
MAX_RANK = 32
MAX_ELEMENTS = 2**56


def load_arrays(path: FilePath) -> dict[str, Any] | list[Any]:
    """Read a file in MXNet's .params format.

    Nothing is unpickled, and every size is checked against the file's before memory is allocated.

    Parameters
    ----------
    path : path-like

    Returns
    -------
    dict or list
        The arrays by name, or a list if the file has arrays without names. Each is an ndarray, a
        `RowSparse`, a SciPy sparse array, or None for MXNet's "no array".

    Raises
    ------
    ValueError
        If the file is damaged or of another format.
    """
    with open(path, "rb") as file, np.errstate(all="ignore"):  # any bit pattern is a valid value
        try:
            return _Reader(file).contents()
        except ValueError as error:
            raise ValueError(f"{os.fspath(path)} is not a valid .params file: {error}") from None


def load_named_arrays(path: FilePath) -> dict[str, Any]:
    arrays = load_arrays(path)
    if not isinstance(arrays, dict):
        raise ValueError(f"The arrays in {os.fspath(path)} have no names.")
    return arrays


class _Reader:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._left = os.fstat(file.fileno()).st_size

    def contents(self) -> dict[str, Any] | list[Any]:
        if self._number("Q") != FILE_MAGIC:
            raise ValueError("it starts with the wrong magic number.")
        self._number("Q")  # reserved
        count = self._number("Q")
        if count > MAX_ARRAYS:
            raise ValueError(f"it claims {count} arrays, and the limit is {MAX_ARRAYS}.")
        arrays = [self._array() for _ in range(count)]
        name_count = self._number("Q")
        if name_count not in (0, count):
            raise ValueError(f"it has {count} arrays but {name_count} names.")
        names = [self._bytes(self._number("Q")).decode() for _ in range(name_count)]
        if len(set(names)) < name_count:
            raise ValueError("two arrays have the same name.")
        if self._left:
            raise ValueError(f"{self._left} bytes follow its end.")
        return dict(zip(names, arrays, strict=True)) if name_count == count else arrays

    def _array(self) -> Any:
        magic = self._number("I")
        if magic not in (OLD_MAGIC, ARRAY_MAGIC, SCALAR_MAGIC):
            raise ValueError(f"an array has the unknown magic number {magic:#x}.")
        storage = DENSE if magic == OLD_MAGIC else self._number("i")
        if storage not in (DENSE, ROW_SPARSE, CSR):
            raise ValueError(f"an array has the unknown storage type {storage}.")
        stored_shape = self._shape(self._number("i")) if storage != DENSE else ()
        rank = self._number("i")
        if rank == (-1 if magic == SCALAR_MAGIC else 0):
            return None
        shape = self._shape(rank)
        self._bytes(8)  # the device that it was on
        dtype = self._dtype()
        if storage == DENSE:
            return self._values(dtype, shape)

        layouts = [(self._dtype(), self._shape(self._number("i"))) for _ in range(storage)]
        values = self._values(dtype, stored_shape)
        indices = [self._values(*layout) for layout in layouts]
        if any(index.dtype.kind != "i" or index.ndim != 1 for index in indices):
            raise ValueError("the indices of a sparse array are not a list of integers.")
        if storage == ROW_SPARSE:
            return RowSparse(indices[0], values, shape)
        return _checked_csr(values, indices[0], indices[1], shape)

    def _shape(self, rank: int) -> Shape:
        if not 0 <= rank <= MAX_RANK:
            raise ValueError(f"an array claims {rank} dimensions, and the limit is {MAX_RANK}.")
        shape = struct.unpack(f"<{rank}q", self._bytes(8 * rank))
        if min(shape, default=0) < 0 or math.prod(filter(None, shape)) > MAX_ELEMENTS:
            raise ValueError(f"an array claims the impossible shape {shape}.")
        return shape

    def _dtype(self) -> np.dtype[Any]:
        code = self._number("i")
        if not 0 <= code < len(DTYPES):
            raise ValueError(f"an array has the unknown dtype {code}.")
        return DTYPES[code]

    def _values(self, dtype: np.dtype[Any], shape: Shape) -> Array:
        raw = self._bytes(math.prod(shape) * dtype.itemsize)
        values = np.frombuffer(raw, np.uint8 if dtype.kind == "b" else dtype)
        return values.astype(dtype.newbyteorder("="), copy=False).reshape(shape)

    def _number(self, code: str) -> int:
        return int(struct.unpack("<" + code, self._bytes(struct.calcsize("<" + code)))[0])

    def _bytes(self, count: int) -> bytearray:
        if count > self._left:
            raise ValueError(
                f"it is truncated or states a false size ({count} bytes needed, {self._left} left)."
            )
        self._left -= count
        raw = bytearray(count)
        if self._file.readinto(raw) != count:  # type: ignore[attr-defined]
            raise ValueError("it was truncated while being read.")
        return raw


def _checked_csr(values: Array, starts: Array, columns: Array, shape: Shape) -> Any:
    if len(shape) != 2 or values.shape != columns.shape:
        raise ValueError("the parts of a CSR array do not fit together.")
    if values.dtype == np.float16:  # SciPy's sparse arrays do not support float16
        values = values.astype(np.float32)
    if not starts.size and not values.size:
        # The array is all zeros. CSR would allocate an entry per row, however small the file is.
        return sparse.coo_array(shape, dtype=values.dtype)
    if (
        len(starts) != shape[0] + 1
        or (starts[0], starts[-1]) != (0, len(values))
        or (starts[1:] < starts[:-1]).any()
        or ((columns < 0) | (columns >= np.int64(shape[1]))).any()
    ):
        raise ValueError("the indices of a CSR array are out of order or out of range.")
    return sparse.csr_array((values, columns, starts), shape=shape)


def save_arrays(path: FilePath, arrays: Mapping[str, Any] | Sequence[Any]) -> None:
    """Write a file in MXNet's .params format, replacing any old one atomically.

    Parameters
    ----------
    path : path-like
    arrays : dict or list
        Arrays, tensors, `RowSparse` arrays, SciPy sparse matrices or None, with or without names.
        The types are float16, float32, float64, uint8, int8, int32, int64 and bool.
    """
    if not isinstance(arrays, Mapping | list | tuple):
        raise TypeError(f"arrays must be a dict or a list; got {type(arrays).__name__}.")
    if len(arrays) > MAX_ARRAYS:
        raise ValueError(f"A file holds at most {MAX_ARRAYS} arrays; got {len(arrays)}.")
    names = list(arrays) if isinstance(arrays, Mapping) else []
    if not all(isinstance(name, str) for name in names):
        raise TypeError(f"The names of the arrays must be strings; got {names}.")
    with _atomic_write(path) as file:
        file.write(struct.pack("<3Q", FILE_MAGIC, 0, len(arrays)))
        for array in arrays.values() if isinstance(arrays, Mapping) else arrays:
            _write_array(file, array)
        file.write(struct.pack("<Q", len(names)))
        for encoded in map(str.encode, names):
            file.write(struct.pack("<Q", len(encoded)) + encoded)


def _write_array(file: BinaryIO, array: Any) -> None:
    if array is None:
        file.write(struct.pack("<Iii", ARRAY_MAGIC, DENSE, 0))
        return
    if isinstance(array, RowSparse):
        values, indices = array.rows, [array.indices]
    elif sparse.issparse(array):
        array = check_if_sparse("An array", array).copy()
        array.sum_duplicates()
        values, indices = array.data, [array.indptr, array.indices]
    else:
        values = array = np.asarray(array)
        indices = []
    indices = [index.astype(np.int64) for index in indices]

    file.write(struct.pack("<Ii", ARRAY_MAGIC if array.shape else SCALAR_MAGIC, len(indices)))
    if indices:
        file.write(_packed_shape(values.shape))
    file.write(_packed_shape(array.shape) + struct.pack("<ii", CPU, 0) + _packed_dtype(values))
    for index in indices:
        file.write(_packed_dtype(index) + _packed_shape(index.shape))
    for part in (values, *indices):
        file.write(np.ascontiguousarray(part, part.dtype.newbyteorder("<")).data)


def _packed_shape(shape: Shape) -> bytes:
    if len(shape) > MAX_RANK:
        raise ValueError(f"An array has {len(shape)} dimensions, and the limit is {MAX_RANK}.")
    if math.prod(filter(None, shape)) > MAX_ELEMENTS:
        raise ValueError(f"An array of shape {shape} is past the limit of {MAX_ELEMENTS} elements.")
    return struct.pack(f"<i{len(shape)}q", len(shape), *shape)


def _packed_dtype(values: Array) -> bytes:
    dtype = values.dtype.newbyteorder("<")
    if dtype not in DTYPES:
        raise TypeError(f"The .params format cannot hold an array of dtype {values.dtype}.")
    return struct.pack("<i", DTYPES.index(dtype))


@contextmanager
def _atomic_write(path: FilePath) -> Iterator[BinaryIO]:
    """Open a temporary file, and rename it to `path` once it is completely written."""
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {os.fspath(path)}: its folder does not exist.")
    if target.exists() and not target.is_file():
        raise FileExistsError(f"Cannot write {os.fspath(path)}: it is not a regular file.")
    temporary = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with open(temporary, "xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.is_file():
            temporary.chmod(target.stat().st_mode)
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
