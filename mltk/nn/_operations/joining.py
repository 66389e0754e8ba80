"""Operations that take or give several tensors."""

from collections.abc import Iterable
from itertools import accumulate

import numpy as np
from numpy.typing import ArrayLike

from .._checks import check_axis, check_flag, check_integer
from .._tensor import VJP, Tensor, as_tensor, broadcast, record

MAX_COPIES = 1_000_000


def tensor_list(operation: str, tensors: Iterable[ArrayLike]) -> list[Tensor]:
    listed = [as_tensor(tensor) for tensor in tensors]
    if not listed:
        raise ValueError(f"{operation} needs at least one tensor.")
    return listed


def cat(tensors: Iterable[ArrayLike], axis: int = 0) -> Tensor:
    """Join tensors along an existing axis.

    Parameters
    ----------
    tensors : iterable of array-like
        One or more, of one shape apart from `axis`.
    axis : int, default=0

    Returns
    -------
    Tensor
    """
    parts = tensor_list("cat", tensors)
    axis = check_axis(axis, parts[0].ndim)
    if len({(x.ndim, x.shape[:axis], x.shape[axis + 1 :]) for x in parts}) > 1:
        raise ValueError(f"Cannot join shapes {[x.shape for x in parts]} along axis {axis}.")

    def slice_vjp(length: int, end: int) -> VJP:
        return lambda g, y: g[*[slice(None)] * axis, end - length : end]

    lengths = [x.shape[axis] for x in parts]
    vjps = map(slice_vjp, lengths, accumulate(lengths))
    floats = {x.dtype for x in parts if x.dtype.kind == "f"}  # integers do not raise the precision
    dtype = np.result_type(*floats) if floats else None
    joined = np.concatenate([x.data for x in parts], axis, dtype=dtype)
    return record(joined, *zip(parts, vjps, strict=True))


def stack(tensors: Iterable[ArrayLike], axis: int = 0) -> Tensor:
    """Join tensors along a new axis.

    Parameters
    ----------
    tensors : iterable of array-like
        One or more, of one shape.
    axis : int, default=0
        The new axis's place in the result.

    Returns
    -------
    Tensor
    """
    parts = tensor_list("stack", tensors)
    shape = parts[0].shape
    if any(x.shape != shape for x in parts):
        raise ValueError(f"stack needs equal shapes; got {[x.shape for x in parts]}.")
    axis = check_axis(axis, len(shape) + 1)
    return cat([x.reshape(*shape[:axis], 1, *shape[axis:]) for x in parts], axis)


def dstack(tensors: Iterable[ArrayLike]) -> Tensor:
    """Join tensors along the third axis.

    Parameters
    ----------
    tensors : iterable of array-like
        Shapes (), (N,) and (M, N) count as (1, 1, 1), (1, N, 1) and (M, N, 1).

    Returns
    -------
    Tensor
    """
    return cat([x.reshape(np.atleast_3d(x.data).shape) for x in tensor_list("dstack", tensors)], 2)


def broadcast_tensors(*tensors: ArrayLike) -> tuple[Tensor, ...]:
    """Broadcast tensors to their common shape.

    Parameters
    ----------
    *tensors : array-like
        One or more.

    Returns
    -------
    tuple of Tensor
        Read-only views.
    """
    parts = tensor_list("broadcast_tensors", tensors)
    shape = np.broadcast_shapes(*(x.shape for x in parts))
    return tuple(broadcast(x, shape) for x in parts)


def repeat(x: ArrayLike, count: int, average: bool = False) -> tuple[Tensor, ...]:
    """Return separate copies of a tensor, one for each branch of a network.

    Parameters
    ----------
    x : array-like
    count : int
        The number of copies.
    average : bool, default=False
        Give `x` the mean of the copies' gradients instead of their sum. That is a training
        convention, not the derivative.

    Returns
    -------
    tuple of Tensor
    """
    x = as_tensor(x)
    count = check_integer("count", count, most=MAX_COPIES)
    share = 1 / count if check_flag("average", average) else 1
    return tuple(record(x.data.copy(), (x, lambda g, y: g * share)) for _ in range(count))


def unstack(x: Tensor) -> list[Tensor]:
    """Return the slices along the first axis.

    The backward pass of a slice allocates an array as large as the tensor that was sliced. So
    splitting in halves recursively costs O(n log n), where n direct slices would cost O(n^2).
    """
    half = len(x) // 2
    return unstack(x[:half]) + unstack(x[half:]) if half else [x[0]]
