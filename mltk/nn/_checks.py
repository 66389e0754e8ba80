"""Argument checks. Errors name the argument. Most checks return the value as a built-in type."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray
from scipy import sparse

Array: TypeAlias = NDArray[Any]
Shape: TypeAlias = tuple[int, ...]

MAX_SIZE = 2**31 - 1


class ArgumentError(ValueError, TypeError):
    """An invalid argument. As in scikit-learn, it is both a ValueError and a TypeError."""

    def __init__(self, name: str, requirement: str, value: object) -> None:
        super().__init__(name, requirement, repr(value))

    def __str__(self) -> str:
        return "{} must be {}; got {}.".format(*self.args)


def check_integer(name: str, value: Any, least: int = 1, most: int = MAX_SIZE) -> int:
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        raise ArgumentError(name, f"an integer from {least} to {most}", value)
    return int(value)


def check_number(name: str, value: Any, least: float = 0, below: float = math.inf) -> float:
    if not (_is_finite(value) and least <= value < below):
        raise ArgumentError(name, f"a finite number in [{least}, {below})", value)
    return float(value)


def check_positive(name: str, value: Any) -> float:
    if not (_is_finite(value) and value > 0):
        raise ArgumentError(name, "a finite number above 0", value)
    return float(value)


def _is_finite(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def check_flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ArgumentError(name, "True or False", value)
    return bool(value)


def check_choice(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ArgumentError(name, "one of " + ", ".join(map(repr, choices)), value)
    return value


def check_version(name: str, version: Any, newest: int) -> None:
    if check_integer(f"The version of {name}", version) > newest:
        raise ValueError(
            f"Cannot read {name}: it has format version {version}, "
            f"and this mltk reads up to {newest}. Upgrade mltk."
        )


def check_axis(axis: Any, ndim: int) -> int:
    """Return the axis counted from the front."""
    if not ndim:
        raise ValueError(f"A scalar has no axis {axis}.")
    return check_integer(f"axis, for {ndim} dimensions,", axis, -ndim, ndim - 1) % ndim


def check_pair(name: str, value: Any, least: int = 1) -> tuple[int, int]:
    """Return a height and a width, given both or one number for both."""
    pair = value if isinstance(value, tuple | list) else (value, value)
    if len(pair) != 2:
        raise ArgumentError(name, "an integer or a pair of integers", value)
    return check_integer(name, pair[0], least), check_integer(name, pair[1], least)


def check_weight_shape(shape: Any) -> Shape:
    if not isinstance(shape, tuple | list):
        raise ArgumentError("shape", "a tuple of integers", shape)
    lengths = tuple(check_integer("Each length of the shape", length) for length in shape)
    if math.prod(lengths) > MAX_SIZE:
        raise ValueError(f"A weight of shape {lengths} is past the limit of {MAX_SIZE} elements.")
    return lengths


def check_float_dtype(dtype: DTypeLike) -> np.dtype[Any]:
    if np.dtype(dtype) not in (np.float16, np.float32, np.float64):
        raise ArgumentError("dtype", "float16, float32 or float64", dtype)
    return np.dtype(dtype)


def check_real_array(name: str, values: Any) -> Array:
    array = np.asarray(values)
    if array.dtype.kind not in "fiub":
        raise TypeError(
            f"{name} must be a dense array of real numbers; "
            f"got {type(values).__name__} with dtype {array.dtype}."
        )
    return array


def check_if_sparse(name: str, values: Any) -> Any:
    """Return a sparse matrix as a validated CSR array, and anything else as it is."""
    if not sparse.issparse(values):
        return values
    try:  # SciPy's conversions trust the indices, and can crash the process on bad ones
        return _with_checked_indices(sparse.csr_array(_with_checked_indices(values)))
    except ValueError as error:
        raise ValueError(f"{name} is not a valid sparse matrix: {error}") from None


def _with_checked_indices(matrix: Any) -> Any:
    if matrix.format == "lil" and list(map(len, matrix.rows)) != list(map(len, matrix.data)):
        raise ValueError("its rows and data differ in length")
    matrix = type(matrix)(matrix)  # validates, without changing the caller's object
    if hasattr(matrix, "indptr"):
        matrix.check_format()
        if (matrix.indptr[1:] < matrix.indptr[:-1]).any():  # SciPy skips this if indptr[-1] is 0
            raise ValueError("indptr must not decrease")
    return matrix


def check_indices(name: str, values: ArrayLike, count: int = MAX_SIZE) -> Array:
    """Return class labels or row numbers as integers. Whole floats are accepted."""
    array = check_real_array(name, values)
    valid = (array >= 0) & (array < np.int64(count))
    if array.dtype.kind == "f":
        valid &= array == np.floor(array)
    if not valid.all():
        raise ArgumentError(name, f"whole numbers from 0 to {count - 1}", array[~valid][0].item())
    return array.astype(np.intp)
