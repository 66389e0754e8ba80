"""Recurrent cells."""

from collections.abc import Sequence
from typing import ClassVar, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .._checks import check_choice, check_integer
from .._operations.activations import relu, sigmoid, tanh
from .._operations.joining import stack, unstack
from .._tensor import Tensor, as_tensor, operands
from .linear import affine
from .module import WeightedLayer, new_bias, new_weight

State: TypeAlias = tuple[Tensor, ...]


class Cell(WeightedLayer):
    """The base of the cells: input-to-hidden and hidden-to-hidden maps, with the gates stacked."""

    _gates: ClassVar[tuple[str, ...]]
    _state_count: ClassVar[int] = 1

    def __init__(self, input_size: int, hidden_size: int, *, dtype: DTypeLike = np.float32) -> None:
        self.input_size = check_integer("input_size", input_size)
        self.hidden_size = check_integer("hidden_size", hidden_size)
        rows = len(self._gates) * self.hidden_size
        self.i2h_weight = new_weight((rows, input_size), dtype)
        self.h2h_weight = new_weight((rows, hidden_size), dtype)
        self.i2h_bias = new_bias(rows, dtype)
        self.h2h_bias = new_bias(rows, dtype)

    def forward(
        self, x: ArrayLike, state: Sequence[ArrayLike] | None = None
    ) -> tuple[Tensor, State]:
        """Take one step.

        Parameters
        ----------
        x : array-like of shape (samples, input_size)
        state : tuple of array-like of shape (samples, hidden_size), optional
            ``(h,)``, or ``(h, c)`` for an LSTM. Zeros by default.

        Returns
        -------
        output : Tensor of shape (samples, hidden_size)
        state : tuple of Tensor
        """
        self._require_weights()
        _, x = operands(self.i2h_weight, x)
        if x.ndim != 2 or x.shape[1] != self.input_size:
            raise ValueError(f"{self!r} needs shape (samples, {self.input_size}); got {x.shape}.")
        before = self._checked_state(state, len(x))
        from_input = affine(x, self.i2h_weight, self.i2h_bias)
        from_state = affine(before[0], self.h2h_weight, self.h2h_bias)
        after = self._next_state(from_input, from_state, before)
        return after[0], after

    def unroll(
        self, x: ArrayLike, state: Sequence[ArrayLike] | None = None, reverse: bool = False
    ) -> tuple[Tensor, State]:
        """Run over whole sequences.

        Parameters
        ----------
        x : array-like of shape (samples, steps, input_size)
        state : tuple of array-like, optional
            The state before the first step, as for `forward`.
        reverse : bool, default=False
            Start from the last step. The outputs stay in the order of `x`.

        Returns
        -------
        outputs : Tensor of shape (samples, steps, hidden_size)
        state : tuple of Tensor
            The state after the step taken last.
        """
        x = as_tensor(x)
        if x.ndim != 3 or not x.shape[1] or x.shape[2] != self.input_size:
            raise ValueError(
                f"unroll needs shape (samples, steps, {self.input_size}), "
                f"with one step or more; got {x.shape}."
            )
        direction = -1 if reverse else 1
        latest, outputs = self._checked_state(state, len(x)), []
        for step in unstack(x.swapaxes(0, 1))[::direction]:
            output, latest = self(step, latest)
            outputs.append(output)
        return stack(outputs[::direction], axis=1), latest

    def _checked_state(self, state: Sequence[ArrayLike] | None, samples: int) -> State:
        shapes = [(samples, self.hidden_size)] * self._state_count
        if state is None:
            state = [np.zeros(shape, self.h2h_weight.dtype) for shape in shapes]
        if not isinstance(state, tuple | list) or [np.shape(part) for part in state] != shapes:
            raise ValueError(f"The state of {self!r} must be a tuple with the shapes {shapes}.")
        return tuple(operands(self.h2h_weight, part)[1] for part in state)

    def _split(self, gates: Tensor) -> list[Tensor]:
        width = self.hidden_size
        return [gates[:, start : start + width] for start in range(0, gates.shape[1], width)]

    def _next_state(self, from_input: Tensor, from_state: Tensor, state: State) -> State:
        raise NotImplementedError


class RNNCell(Cell):
    """The plain recurrent cell: ``h = activation(i2h(x) + h2h(h))``.

    Parameters
    ----------
    input_size, hidden_size : int
    activation : {"tanh", "relu"}, default="tanh"
    dtype : dtype, default=float32

    Attributes
    ----------
    i2h_weight, i2h_bias, h2h_weight, h2h_bias : Tensor
    """

    _gates = ("",)

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        activation: str = "tanh",
        *,
        dtype: DTypeLike = np.float32,
    ) -> None:
        super().__init__(input_size, hidden_size, dtype=dtype)
        self.activation = check_choice("activation", activation, ("tanh", "relu"))

    def _next_state(self, from_input: Tensor, from_state: Tensor, state: State) -> State:
        return ((tanh if self.activation == "tanh" else relu)(from_input + from_state),)


class LSTMCell(Cell):
    """The long short-term memory cell. Its gates are input, forget, candidate and output.

    Parameters
    ----------
    input_size, hidden_size : int
    dtype : dtype, default=float32

    Attributes
    ----------
    i2h_weight, i2h_bias, h2h_weight, h2h_bias : Tensor
    """

    _gates = ("_i", "_f", "_c", "_o")
    _state_count = 2

    def _next_state(self, from_input: Tensor, from_state: Tensor, state: State) -> State:
        input_gate, forget_gate, candidate, output_gate = self._split(from_input + from_state)
        cell = sigmoid(forget_gate) * state[1] + sigmoid(input_gate) * tanh(candidate)
        return sigmoid(output_gate) * tanh(cell), cell


class GRUCell(Cell):
    """The gated recurrent unit. Its gates are reset, update and candidate.

    Parameters
    ----------
    input_size, hidden_size : int
    dtype : dtype, default=float32

    Attributes
    ----------
    i2h_weight, i2h_bias, h2h_weight, h2h_bias : Tensor
    """

    _gates = ("_r", "_z", "_o")

    def _next_state(self, from_input: Tensor, from_state: Tensor, state: State) -> State:
        input_reset, input_update, input_candidate = self._split(from_input)
        state_reset, state_update, state_candidate = self._split(from_state)
        reset, update = sigmoid(input_reset + state_reset), sigmoid(input_update + state_update)
        candidate = tanh(input_candidate + reset * state_candidate)
        return (candidate + update * (state[0] - candidate),)
