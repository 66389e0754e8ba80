"""The tensor. Each operation computes its result and records a vector-Jacobian product (VJP)."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from types import EllipsisType, NoneType
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ._checks import Array, Shape, check_flag, check_real_array
from ._graph import backpropagate, grad_mode, recording
from ._row_sparse import RowSparse
from ._values import VersionedArray

VJP: TypeAlias = Callable[["Tensor", "Tensor"], "Tensor"]
Axes: TypeAlias = int | Shape | None


class Tensor(VersionedArray):
    """An array that records how it was computed, so that it can be differentiated.

    Operators broadcast as NumPy's do. A scalar or an integer array takes the precision of the
    floating-point tensor that it meets. Comparisons give plain Boolean arrays.

    Parameters
    ----------
    data : array-like
        The values, which are copied.
    requires_grad : bool, default=False
        Whether `backward` computes this tensor's gradient. If so, integers become float64.

    Attributes
    ----------
    grad : Tensor, RowSparse or None
        The sum of the gradients from every `backward` since it was last set to None.
    requires_grad : bool

    Examples
    --------
    >>> x = Tensor([1.0, 2.0], requires_grad=True)
    >>> (x * x).sum().backward()
    >>> x.grad
    Tensor([2., 4.])
    """

    __slots__ = ("__weakref__", "_edges", "grad", "requires_grad")
    __array_priority__ = 100  # so that `array * tensor` is recorded too

    def __init__(self, data: ArrayLike, requires_grad: bool = False) -> None:
        values = check_real_array("data", data)
        promote = check_flag("requires_grad", requires_grad) and values.dtype.kind != "f"
        self._set_up(np.array(values, np.float64 if promote else None), requires_grad)

    def _set_up(self, values: Array, requires_grad: bool) -> None:
        self._data = values
        self._edges: Sequence[tuple[Tensor, VJP, int]] | None = ()
        self._version = 0
        self.grad: Tensor | RowSparse | None = None
        self.requires_grad = requires_grad

    def detach(self) -> Tensor:
        """Return a tensor that shares these values and takes no gradient."""
        return record(self._data)

    def __iter__(self) -> Iterator[Tensor]:
        return (self[row] for row in range(len(self)))

    def __repr__(self) -> str:
        values = np.array2string(self._data, separator=", ", prefix="Tensor(")
        dtype = "" if self.dtype == np.float64 else f", dtype={self.dtype}"
        return f"Tensor({values}{dtype}{', requires_grad=True' if self.requires_grad else ''})"

    def __reduce__(self) -> tuple[Any, ...]:
        # A copy or a pickle is a new leaf, without the graph or the gradient.
        return Tensor, (self._data, self.requires_grad)

    # Differentiation

    def backward(self, gradient: ArrayLike | None = None, retain_graph: bool = False) -> None:
        """Add this tensor's gradient to the ``grad`` of every leaf that requires one.

        Parameters
        ----------
        gradient : array-like, optional
            The weight of each element. Required unless there is just one.
        retain_graph : bool, default=False
            Keep the graph for another pass.
        """
        with recording(False):
            for leaf, found in backpropagate(
                [(self, initial_gradient(self, gradient))], None, retain_graph
            ):
                # The gradient is copied, as other leaves or the caller may hold the same array.
                if leaf.grad is None:
                    leaf.grad = record(found._data.copy())
                else:
                    leaf.grad = record(found._data + np.asarray(leaf.grad, leaf.dtype))

    def _unbroadcast(self, other: Tensor) -> Tensor:
        """Sum this gradient over the axes along which `other` was broadcast, and cast it alike."""
        gradient, shape = self, other._data.shape
        if self._data.shape != shape:
            added = self.ndim - len(shape)
            expanded = [axis for axis, length in enumerate(shape, added) if length == 1]
            gradient = self.sum((*range(added), *expanded)).reshape(shape)
        return gradient.astype(other.dtype)

    # Arithmetic. A VJP takes the result's gradient g and the result y.

    def __add__(self, other: ArrayLike) -> Tensor:
        a, b = operands(self, other)
        return record(a._data + b._data, (a, identity_vjp), (b, identity_vjp))

    def __sub__(self, other: ArrayLike) -> Tensor:
        a, b = operands(self, other)
        return record(a._data - b._data, (a, identity_vjp), (b, lambda g, y: -g))

    def __mul__(self, other: ArrayLike) -> Tensor:
        a, b = operands(self, other)
        return record(a._data * b._data, (a, lambda g, y: g * b), (b, lambda g, y: g * a))

    def __truediv__(self, other: ArrayLike) -> Tensor:
        a, b = operands(self, other)
        return record(a._data / b._data, (a, lambda g, y: g / b), (b, lambda g, y: -g * y / b))

    def __pow__(self, other: ArrayLike) -> Tensor:
        a, b = operands(self, other)
        return record(
            a._data**b._data,
            # The comparisons keep 0 * inf out of the gradients where a is 0.
            (a, lambda g, y: g * b * a ** (b - ((a != 0) | (b != 0)))),
            (b, lambda g, y: g * y * (a + (a == 0)).log()),
        )

    def __matmul__(self, other: ArrayLike) -> Tensor:
        a, b = operands(self, other)
        if not a.ndim or not b.ndim or a.shape[-1] != b.shape[max(b.ndim - 2, 0)]:
            raise ValueError(f"Cannot multiply matrices of shapes {a.shape} and {b.shape}.")
        if b.ndim == 1:
            return (a @ b[:, None])[..., 0]
        if a.ndim == 1:
            return (a[None] @ b)[..., 0, :]
        return matmul(a, b)

    __radd__ = __add__
    __rmul__ = __mul__

    def __rsub__(self, other: ArrayLike) -> Tensor:
        return operands(self, other)[1] - self

    def __rtruediv__(self, other: ArrayLike) -> Tensor:
        return operands(self, other)[1] / self

    def __rpow__(self, other: ArrayLike) -> Tensor:
        return operands(self, other)[1] ** self

    def __rmatmul__(self, other: ArrayLike) -> Tensor:
        return operands(self, other)[1] @ self

    def _augmented(self, result: Tensor) -> Tensor:
        """Apply ``+=`` and the like. A parameter changes in place, so its network sees that."""
        if not self.requires_grad or self._edges != ():
            return result
        if grad_mode.enabled:
            raise RuntimeError(
                "A leaf that requires a gradient changes in place only under no_grad."
            )
        self.data = result._data
        return self

    def __iadd__(self, other: ArrayLike) -> Tensor:
        return self._augmented(self + other)

    def __isub__(self, other: ArrayLike) -> Tensor:
        return self._augmented(self - other)

    def __imul__(self, other: ArrayLike) -> Tensor:
        return self._augmented(self * other)

    def __itruediv__(self, other: ArrayLike) -> Tensor:
        return self._augmented(self / other)

    def __ipow__(self, other: ArrayLike) -> Tensor:
        return self._augmented(self**other)

    def __imatmul__(self, other: ArrayLike) -> Tensor:
        return self._augmented(self @ other)

    def __neg__(self) -> Tensor:
        return record(-self._data, (self, lambda g, y: -g))

    def __abs__(self) -> Tensor:
        return record(abs(self._data), (self, lambda g, y: g * np.sign(self._data)))

    def exp(self) -> Tensor:
        """Return the exponential of each element."""
        return record(np.exp(self._data), (self, lambda g, y: g * y))

    def log(self) -> Tensor:
        """Return the natural logarithm of each element."""
        return record(np.log(self._data), (self, lambda g, y: g / self))

    def sqrt(self) -> Tensor:
        """Return the square root of each element."""
        return record(np.sqrt(self._data), (self, lambda g, y: g / (2 * y)))

    def astype(self, dtype: DTypeLike) -> Tensor:
        """Return the values in another type. Only a floating-point result has a gradient."""
        if self._data.dtype == dtype:
            return self
        values = check_real_array("The result", self._data.astype(dtype))
        return record(values, (self, identity_vjp)) if values.dtype.kind == "f" else record(values)

    # Comparisons

    def _compare(self, comparison: np.ufunc, other: Any) -> Array:
        a, b = operands(self, other)
        return np.asarray(comparison(a._data, b._data))

    def __lt__(self, other: ArrayLike) -> Array:
        return self._compare(np.less, other)

    def __le__(self, other: ArrayLike) -> Array:
        return self._compare(np.less_equal, other)

    def __gt__(self, other: ArrayLike) -> Array:
        return self._compare(np.greater, other)

    def __ge__(self, other: ArrayLike) -> Array:
        return self._compare(np.greater_equal, other)

    def __eq__(self, other: object) -> Any:
        return NotImplemented if other is None else self._compare(np.equal, other)

    def __ne__(self, other: object) -> Any:
        return NotImplemented if other is None else self._compare(np.not_equal, other)

    __hash__ = object.__hash__

    # Reductions

    def sum(self, axis: Axes = None, keepdims: bool = False) -> Tensor:
        """Return the sum over one axis, several, or by default all."""
        total = self._data.sum(axis, keepdims=True)
        return record(
            total if keepdims else total.squeeze(axis),
            (self, lambda g, y: broadcast(g.reshape(total.shape), self.shape)),
        )

    def mean(self, axis: Axes = None, keepdims: bool = False) -> Tensor:
        """Return the mean over one axis, several, or by default all."""
        if self.dtype == np.float16:  # the sum, or even the count, could overflow
            return self.astype(np.float32).mean(axis, keepdims).astype(np.float16)
        total = self.sum(axis, keepdims)
        return total / (self.size // max(total.size, 1))

    def max(self, axis: Axes = None, keepdims: bool = False) -> Tensor:
        """Return the maximum over one axis, several, or all. Ties share the gradient."""
        return self._extreme(self._data.max(axis, keepdims=True), axis, keepdims)

    def min(self, axis: Axes = None, keepdims: bool = False) -> Tensor:
        """Return the minimum over one axis, several, or all. Ties share the gradient."""
        return self._extreme(self._data.min(axis, keepdims=True), axis, keepdims)

    def _extreme(self, extreme: Array, axis: Axes, keepdims: bool) -> Tensor:
        def vjp(g: Tensor, y: Tensor) -> Tensor:
            is_extreme = (self._data == extreme) | np.isnan(self._data)
            return scaled(
                g.reshape(extreme.shape) / is_extreme.sum(axis, keepdims=True), is_extreme
            )

        return record(extreme if keepdims else extreme.squeeze(axis), (self, vjp))

    # Rearranging

    def reshape(self, *shape: int | Sequence[int]) -> Tensor:
        """Return the same elements in another shape, of which one length may be -1."""
        values = self._data.reshape(*shape)  # type: ignore[arg-type]
        return record(values, (self, lambda g, y: g.reshape(self.shape)))

    def transpose(self, *axes: Any) -> Tensor:
        """Return the tensor with all its axes in the given order, by default reversed."""
        values = self._data.transpose(*axes)
        inverse = np.argsort(np.ravel(axes) % self.ndim).tolist() if axes else []
        return record(values, (self, lambda g, y: g.transpose(*inverse)))

    def swapaxes(self, first: int, second: int) -> Tensor:
        """Return the tensor with two axes exchanged."""
        values = self._data.swapaxes(first, second)
        return record(values, (self, lambda g, y: g.swapaxes(first, second)))

    @property
    def T(self) -> Tensor:
        """The tensor with its axes reversed."""
        return self.transpose()

    def __getitem__(self, key: Any) -> Tensor:
        parts = key if isinstance(key, tuple) else (key,)
        # Copied, because the caller may reuse an index array before the backward pass.
        key = tuple(copy(part._data if isinstance(part, Tensor) else part) for part in parts)

        def scatter(gradient: Array) -> Array:
            whole = np.zeros(self.shape, gradient.dtype)
            if all(isinstance(part, int | slice | NoneType | EllipsisType) for part in key):
                whole[key] = gradient
            else:  # an element may have been picked more than once
                np.add.at(whole, key, gradient)
            return whole

        return linear_map(self, lambda values: values[key], scatter)


def record(values: ArrayLike, *inputs: tuple[Tensor, VJP]) -> Tensor:
    """Wrap a result without copying it, and record each input with its VJP."""
    result = Tensor.__new__(Tensor)
    result._set_up(np.asarray(values), False)
    if grad_mode.enabled:
        for x, _ in inputs:
            result.requires_grad |= x.requires_grad
        if result.requires_grad:  # VJPs read constant inputs too, so their versions are kept
            result._edges = [(x, vjp, x._version) for x, vjp in inputs]
    return result


def linear_map(
    x: Tensor, forward: Callable[[Array], Array], adjoint: Callable[[Array], Array]
) -> Tensor:
    """Apply a linear function of arrays. Each of the two functions is the VJP of the other."""
    return record(forward(x._data), (x, lambda g, y: linear_map(g, adjoint, forward)))


def matmul(a: Tensor, b: Tensor) -> Tensor:
    """Multiply matrices, or stacks of them, without checking their shapes."""
    return record(
        a._data @ b._data,
        (a, lambda g, y: matmul(g, b.swapaxes(-1, -2))),
        (b, lambda g, y: matmul(a.swapaxes(-1, -2), g)),
    )


def scaled(x: Tensor, factors: Array) -> Tensor:
    """Multiply by constants or a mask, without first converting them to a tensor."""
    return record(x._data * factors, (x, lambda g, y: scaled(g, factors)))


def identity_vjp(g: Tensor, y: Tensor) -> Tensor:
    """Return the gradient as it is. `backpropagate` sums and casts it to match the input."""
    return g


def broadcast(x: Tensor, shape: Shape) -> Tensor:
    return record(np.broadcast_to(x._data, shape), (x, identity_vjp))


def as_tensor(x: ArrayLike) -> Tensor:
    return x if isinstance(x, Tensor) else record(check_real_array("An operand", x))


def as_float_tensor(x: ArrayLike) -> Tensor:
    x = as_tensor(x)
    return x if x.dtype.kind == "f" else x.astype(np.float64)


def operands(a: Tensor, other: ArrayLike) -> tuple[Tensor, Tensor]:
    """Return both as tensors. Scalars and integers do not raise a float's precision."""
    b = as_tensor(other)
    if a.dtype == b.dtype:
        return a, b
    if a.dtype.kind == "f" and (b.dtype.kind != "f" or (b.ndim == 0 and b is not other)):
        return a, b.astype(a.dtype)
    if b.dtype.kind == "f" and a.dtype.kind != "f":
        return a.astype(b.dtype), b
    return a, b


def initial_gradient(output: Tensor, gradient: ArrayLike | None) -> Tensor:
    """Return the gradient that a backward pass from `output` starts with."""
    if not output.requires_grad or output.dtype.kind != "f":
        raise RuntimeError(
            "This result has no gradient: it was computed under no_grad, "
            "or from no floating-point tensor with requires_grad=True."
        )
    if gradient is None:
        if output.size != 1:
            raise ValueError(
                f"A result of shape {output.shape} needs a gradient of that shape; "
                "only one with a single element can do without."
            )
        return record(np.ones_like(output._data))
    seed = as_tensor(gradient)
    if seed.shape != output.shape:
        raise ValueError(f"The gradient must have shape {output.shape}; got {seed.shape}.")
    return seed
