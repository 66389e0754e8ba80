"""What every optimizer has: parameters, a learning rate, and state that can be saved."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

from .._checks import ArgumentError, Array, Shape, check_number, check_real_array, check_version
from .._row_sparse import RowSparse
from .._tensor import Tensor

Parameters: TypeAlias = Tensor | Iterable[Tensor] | Mapping[str, Tensor]
Closure: TypeAlias = Callable[[], Any]

STATE_VERSION = 1


class Optimizer(ABC):
    """The base of the optimizers. All but `LBFGS` take the options below as keywords.

    Parameters
    ----------
    params : iterable of Tensor, or dict from name to Tensor
        What to optimize. Given names, only those whose last word is ``weight`` or ``gamma`` decay.
    lr : float
        The learning rate. It may be changed between steps.
    weight_decay : float, default=0
        Add this multiple of the weight to its gradient.
    rescale_grad : float, default=1
        Multiply each gradient by this first.
    clip_gradient : float, optional
        Then limit each element to this magnitude.
    schedule : callable, optional
        Maps the number of the step, from 1, to a factor on `lr`.
    multi_precision : bool, default=False
        For float16 parameters, update a float32 master copy and keep the state in float32.
    maximize : bool, default=False
        Maximize the objective instead of minimizing it.
    """

    def __init__(self, params: Parameters, lr: float) -> None:
        self._parameters = parameter_list(params)
        if not self._parameters:
            raise ValueError("The optimizer was given no parameters.")
        if len(set(map(id, self._parameters))) < len(self._parameters):
            raise ValueError("A parameter was given to the optimizer twice.")
        for position, parameter in enumerate(self._parameters):
            if parameter._edges != () or parameter.dtype.kind != "f":
                raise ValueError(
                    f"Parameter {position} must be a floating-point tensor made with "
                    "Tensor(data, requires_grad=True), not the result of an operation."
                )
        self.lr = check_number("lr", lr)

    @abstractmethod
    def step(self, closure: Closure | None = None) -> Any:
        """Update, in place, each parameter that has a gradient.

        Parameters
        ----------
        closure : callable, optional
            Clears the gradients, computes the loss, calls its ``backward`` and returns it.

        Returns
        -------
        Tensor or None
            What the closure first returned.
        """

    def parameters(self) -> list[Tensor]:
        """Return the tensors that are optimized."""
        return list(self._parameters)

    def zero_grad(self) -> None:
        """Set every parameter's ``grad`` to None."""
        for parameter in self._parameters:
            parameter.grad = None

    def state_dict(self) -> dict[str, Any]:
        """Return a copy of `lr` and of the optimizer's state, as plain data."""
        header = {"version": STATE_VERSION, "optimizer": type(self).__name__, "lr": float(self.lr)}
        return header | copy.deepcopy(self._state())

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Resume from the `state_dict` of an optimizer that was built with the same arguments."""
        if not isinstance(state, Mapping):
            raise ArgumentError("state", "what an optimizer's state_dict returned", state)
        name = type(self).__name__
        try:
            check_version("the optimizer's state", state["version"], STATE_VERSION)
            if state["optimizer"] != name:
                raise ValueError(f"The state belongs to {state['optimizer']}, not to {name}.")
            lr = check_number("lr", state["lr"])
            self._restore(state)
        except KeyError as error:
            raise ValueError(f"The state of {name} lacks the entry {error}.") from None
        self.lr = lr

    @abstractmethod
    def _state(self) -> dict[str, Any]: ...

    @abstractmethod
    def _restore(self, state: Mapping[str, Any]) -> None:
        """Load a copy of the state. If it is invalid, raise and change nothing."""


def parameter_list(params: Parameters) -> list[Tensor]:
    if isinstance(params, Mapping):
        params = params.values()
    listed = [params] if isinstance(params, Tensor) or not isinstance(params, Iterable) else params
    tensors = list(listed)
    for tensor in tensors:
        if not isinstance(tensor, Tensor):
            raise ArgumentError("params", "tensors, such as a network's parameters()", tensor)
    return tensors


def gradient_of(parameter: Tensor) -> Array | RowSparse | None:
    gradient: Array | RowSparse | Tensor | None = parameter.grad
    if gradient is None:
        return None
    if not isinstance(gradient, RowSparse):
        gradient = check_real_array("grad", gradient)
    if gradient.shape != parameter.shape:
        raise ValueError(
            f"A parameter of shape {parameter.shape} has a gradient of shape {gradient.shape}."
        )
    return gradient


def restored_array(name: str, saved: Any, shape: Shape, dtype: np.dtype[Any]) -> Array:
    if not isinstance(saved, np.ndarray) or saved.shape != shape:
        raise ValueError(f"The saved {name} must have shape {shape}; got {np.shape(saved)}.")
    return saved.astype(dtype)
