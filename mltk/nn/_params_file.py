"""MXNet's .params format: a list of arrays, with or without names. Numbers are little-endian.

::

    file   u64 0x112, u64 0, u64 count, arrays, u64 0 or count, names
    name   u64 length, UTF-8
    shape  i32 rank, i64 lengths
    array  u32 magic, i32 storage, [shape of the stored values], shape, i32 device, i32 id,
           i32 dtype, [i32 dtype and shape of each index array], values, [index arrays]

The parts in brackets belong to sparse arrays. Two older layouts hold dense arrays only, and are
read but not written::

    V1      u32 magic, shape, i32 device, i32 id, i32 dtype, values
    oldest  u32 rank, u32 lengths, i32 device, i32 id, i32 dtype, values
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
V1_MAGIC = 0xF993FAC8
V2_MAGIC = 0xF993FAC9  # rank 0 stands for no array
V3_MAGIC = 0xF993FACA  # NumPy's shapes: rank 0 is a scalar, and a rank or length of -1 is no array
DENSE, ROW_SPARSE, CSR = range(3)  # also the number of index arrays
CPU = 1
DTYPES = [np.dtype(code) for code in ("<f4", "<f8", "<f2", "u1", "<i4", "i1", "<i8", "?")]
RESERVED_DTYPES = {8: "int16", 9: "uint16", 10: "uint32", 11: "uint64"}  # MXNet 1.9 refuses them
BFLOAT16 = 12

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
        If the file is damaged, is of another format, or holds bfloat16 values.
    """
    with open(path, "rb") as file, np.errstate(all="ignore"):  # any bit pattern is a valid value
        try:
            return _Reader(file).contents()
        except _UnsupportedTypeError as error:
            raise ValueError(f"Cannot read {os.fspath(path)}: {error}") from None
        except ValueError as error:
            raise ValueError(f"{os.fspath(path)} is not a valid .params file: {error}") from None


def load_named_arrays(path: FilePath) -> dict[str, Any]:
    arrays = load_arrays(path)
    if not isinstance(arrays, dict):
        raise ValueError(f"The arrays in {os.fspath(path)} have no names.")
    return arrays


class _UnsupportedTypeError(Exception):
    """The file is valid, but NumPy has no type for its values."""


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
        if 1 <= magic <= MAX_RANK:  # the oldest layout has the rank in place of a magic number
            shape = _checked_shape(struct.unpack(f"<{magic}I", self._bytes(4 * magic)))
            return self._array_body(DENSE, shape, shape)
        if magic not in (V1_MAGIC, V2_MAGIC, V3_MAGIC):
            raise ValueError(f"an array has the unknown magic number {magic:#x}.")
        storage = DENSE if magic == V1_MAGIC else self._number("i")
        if storage not in (DENSE, ROW_SPARSE, CSR):
            raise ValueError(f"an array has the unknown storage type {storage}.")
        stored_shape = self._shape() if storage != DENSE else ()
        rank = self._number("i")
        if rank == (-1 if magic == V3_MAGIC else 0):
            return None
        shape = self._lengths(rank)
        if magic == V3_MAGIC and -1 in shape:
            return None
        return self._array_body(storage, _checked_shape(shape), stored_shape)

    def _array_body(self, storage: int, shape: Shape, stored_shape: Shape) -> Any:
        """Read the part of an array's record that follows its shape."""
        self._bytes(8)  # the device that it was on
        dtype = self._dtype()
        if storage == DENSE:
            return self._values(dtype, shape)

        layouts = [(self._dtype(), self._shape()) for _ in range(storage)]
        values = self._values(dtype, stored_shape)
        indices = [self._values(*layout) for layout in layouts]
        if any(index.dtype.kind != "i" or index.ndim != 1 for index in indices):
            raise ValueError("the indices of a sparse array are not a list of integers.")
        if storage == ROW_SPARSE:
            return RowSparse(indices[0], values, shape)
        return _checked_csr(values, indices[0], indices[1], shape)

    def _shape(self) -> Shape:
        return _checked_shape(self._lengths(self._number("i")))

    def _lengths(self, rank: int) -> Shape:
        if not 0 <= rank <= MAX_RANK:
            raise ValueError(f"an array claims {rank} dimensions, and the limit is {MAX_RANK}.")
        return struct.unpack(f"<{rank}q", self._bytes(8 * rank))

    def _dtype(self) -> np.dtype[Any]:
        code = self._number("i")
        if code == BFLOAT16:
            raise _UnsupportedTypeError(
                "an array has the unsupported type bfloat16. "
                "Convert it to float32 in MXNet, and save it again."
            )
        if not 0 <= code < len(DTYPES):
            note = f" (the unsupported {RESERVED_DTYPES[code]})" if code in RESERVED_DTYPES else ""
            raise ValueError(f"an array has the unknown dtype {code}{note}.")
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


def _checked_shape(shape: Shape) -> Shape:
    if min(shape, default=0) < 0 or math.prod(filter(None, shape)) > MAX_ELEMENTS:
        raise ValueError(f"an array claims the impossible shape {shape}.")
    return shape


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

    Notes
    -----
    MXNet loads a file with a scalar only under ``mxnet.np_shape(True)``, where it refuses sparse
    arrays. So only mltk can read a file that has both.
    """
    if not isinstance(arrays, Mapping | list | tuple):
        raise TypeError(f"arrays must be a dict or a list; got {type(arrays).__name__}.")
    if len(arrays) > MAX_ARRAYS:
        raise ValueError(f"A file holds at most {MAX_ARRAYS} arrays; got {len(arrays)}.")
    names = list(arrays) if isinstance(arrays, Mapping) else []
    if not all(isinstance(name, str) for name in names):
        raise TypeError(f"The names of the arrays must be strings; got {names}.")
    listed = list(arrays.values() if isinstance(arrays, Mapping) else arrays)
    # Only V3 can hold a scalar, and MXNet refuses a file that mixes V3 with other versions.
    magic = V3_MAGIC if any(x is not None and np.shape(x) == () for x in listed) else V2_MAGIC
    with _atomic_write(path) as file:
        file.write(struct.pack("<3Q", FILE_MAGIC, 0, len(arrays)))
        for array in listed:
            _write_array(file, array, magic)
        file.write(struct.pack("<Q", len(names)))
        for encoded in map(str.encode, names):
            file.write(struct.pack("<Q", len(encoded)) + encoded)


def _write_array(file: BinaryIO, array: Any, magic: int) -> None:
    if array is None:  # MXNet 1.9 crashes on a rank of -1, but accepts a length of -1
        shape = (-1,) if magic == V3_MAGIC else ()
        file.write(struct.pack("<Ii", magic, DENSE) + _packed_shape(shape))
        return
    if isinstance(array, RowSparse):
        values, indices = array.rows, [array.indices]
    elif sparse.issparse(array):
        if array.ndim != 2:
            raise ValueError(f"A SciPy sparse array needs two dimensions; got shape {array.shape}.")
        array = check_if_sparse("An array", array).copy()
        array.sum_duplicates()
        values, indices = array.data, [array.indptr, array.indices]
    else:
        values = array = np.asarray(array)
        indices = []
    indices = [index.astype(np.int64) for index in indices]

    file.write(struct.pack("<Ii", magic, len(indices)))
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
