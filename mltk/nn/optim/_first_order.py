"""The steps that the first-order optimizers share.

Schedules, master weights, sparse rows, rescaling, clipping and decay are all handled here, so an
algorithm only names its state in `_new_state` and writes its formula in `_update`.
"""

import re
import warnings
from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypedDict

import numpy as np

from .._checks import ArgumentError, Array, check_flag, check_integer, check_number, check_positive
from .._row_sparse import RowSparse
from .._tensor import Tensor
from ._base import Closure, Optimizer, Parameters, gradient_of, restored_array

DECAYED_NAME = re.compile(r"(^|[._])(weight|gamma)$")


class SharedOptions(TypedDict, total=False):
    """The keywords that every first-order optimizer passes on."""

    rescale_grad: float
    clip_gradient: float | None
    schedule: Callable[[int], float] | None
    multi_precision: bool
    maximize: bool


class Update(NamedTuple):
    """The inputs of one parameter's update. `weight` and `state` change in place; `grad` never."""

    weight: Array
    grad: Array
    state: dict[str, Array]
    lr: float
    decay: float
    t: int  # the number of this update of the parameter, from 1


class FirstOrder(Optimizer):
    """An optimizer that updates each parameter from its own gradient."""

    _lazy = False  # whether a row-sparse gradient leaves the other rows alone

    def __init__(
        self,
        params: Parameters,
        lr: float,
        weight_decay: float,
        *,
        rescale_grad: float = 1,
        clip_gradient: float | None = None,
        schedule: Callable[[int], float] | None = None,
        multi_precision: bool = False,
        maximize: bool = False,
    ) -> None:
        super().__init__(params, lr)
        self.weight_decay = check_number("weight_decay", weight_decay)
        self.rescale_grad = check_positive("rescale_grad", rescale_grad)
        self.clip_gradient = (
            None if clip_gradient is None else check_positive("clip_gradient", clip_gradient)
        )
        if schedule is not None and not callable(schedule):
            raise ArgumentError("schedule", "a function of the step's number", schedule)
        self.schedule = schedule
        self.multi_precision = check_flag("multi_precision", multi_precision)
        self.maximize = check_flag("maximize", maximize)
        if not multi_precision and any(p.dtype == np.float16 for p in self._parameters):
            warnings.warn(
                "Updates in float16 lose small steps and can overflow. Pass multi_precision=True.",
                stacklevel=3,
            )

        count = len(self._parameters)
        names = list(params) if isinstance(params, Mapping) else ["weight"] * count
        self._decays = [bool(DECAYED_NAME.search(name)) for name in names]
        self._steps = 0
        self._updates = [0] * count
        self._slots: list[dict[str, Array]] = [{} for _ in range(count)]

    @abstractmethod
    def _new_state(self, weight: Array) -> dict[str, Array]:
        """Return a parameter's state before its first update."""

    @abstractmethod
    def _update(self, update: Update) -> None:
        """Apply the formula."""

    def step(self, closure: Closure | None = None) -> Any:
        loss = None if closure is None else closure()
        gradients = [self._checked_gradient(index) for index in range(len(self._parameters))]
        lr = check_number("lr", self.lr)
        if self.schedule is not None:
            lr *= check_number("The schedule's factor", self.schedule(self._steps + 1))
        self._steps += 1
        for index, gradient in enumerate(gradients):
            if gradient is not None:
                self._step_parameter(index, gradient, lr)
        return loss

    def _checked_gradient(self, index: int) -> Array | RowSparse | None:
        return gradient_of(self._parameters[index])

    def _step_parameter(self, index: int, gradient: Array | RowSparse, lr: float) -> None:
        parameter = self._parameters[index]
        if not self._updates[index]:
            self._slots[index] = self._new_slots(parameter)
        self._updates[index] += 1
        slots = self._slots[index]
        if isinstance(gradient, RowSparse) and self._lazy:
            rows = gradient.indices
            weight, state = parameter.data[rows], {name: slots[name][rows] for name in slots}
            self._apply(index, weight, gradient.rows, state, lr)
            parameter.data[rows] = weight
            for name in slots:
                slots[name][rows] = state[name]
        else:
            self._apply(index, parameter.data, np.asarray(gradient), slots, lr)
        parameter._version += 1

    def _apply(
        self, index: int, weight: Array, gradient: Array, state: dict[str, Array], lr: float
    ) -> None:
        master = state.get("master", weight)
        if master is not weight:  # take over weights that the user assigned since the last step
            np.copyto(master, weight, where=master.astype(weight.dtype) != weight)
        gradient = gradient.astype(master.dtype, copy=False)
        if self.maximize:
            gradient = -gradient
        self._update(Update(master, gradient, state, lr, self._decay(index), self._updates[index]))
        if master is not weight:
            weight[...] = master

    def _decay(self, index: int) -> float:
        return self.weight_decay if self._decays[index] else 0.0

    def _new_slots(self, parameter: Tensor) -> dict[str, Array]:
        if self.multi_precision and parameter.dtype == np.float16:
            master = parameter.data.astype(np.float32)
            return self._new_state(master) | {"master": master}
        return self._new_state(parameter.data)

    # Preprocessing of the gradient g, with r for rescale_grad and w for the weight

    def _clipped(self, update: Update) -> Array:
        """Return clip(r g)."""
        return self._clip(self._rescale(update.grad))

    def _clipped_then_decayed(self, update: Update) -> Array:
        """Return clip(r g) + decay w."""
        return _add_decay(self._clipped(update), update)

    def _decayed_then_clipped(self, update: Update) -> Array:
        """Return clip(r g + decay w)."""
        return self._clip(_add_decay(self._rescale(update.grad), update))

    def _rescale(self, gradient: Array) -> Array:
        return gradient if self.rescale_grad == 1 else self.rescale_grad * gradient

    def _clip(self, gradient: Array) -> Array:
        limit = self.clip_gradient
        return gradient if limit is None else np.clip(gradient, -limit, limit)

    # Saving

    def _state(self) -> dict[str, Any]:
        return {"steps": self._steps, "updates": self._updates, "slots": self._slots}

    def _restore(self, state: Mapping[str, Any]) -> None:
        steps = check_integer("steps", state["steps"], 0, 2**63)
        updates = [check_integer("updates", count, 0, steps) for count in state["updates"]]
        if not len(updates) == len(state["slots"]) == len(self._parameters):
            raise ValueError(
                f"The state is for {len(updates)} parameters, not {len(self._parameters)}."
            )
        restored = []
        for parameter, count, saved in zip(self._parameters, updates, state["slots"], strict=True):
            slots = self._new_slots(parameter) if count else {}
            if set(saved) != set(slots):
                raise ValueError(
                    f"The state holds {sorted(saved)}, but these arguments need {sorted(slots)}."
                )
            for name, slot in slots.items():
                slots[name] = restored_array(name, saved[name], slot.shape, slot.dtype)
            restored.append(slots)
        self._steps, self._updates, self._slots = steps, updates, restored


def _add_decay(gradient: Array, update: Update) -> Array:
    return gradient + update.decay * update.weight if update.decay else gradient


def zeros(weight: Array, *names: str) -> dict[str, Array]:
    return {name: np.zeros_like(weight) for name in names}


def average(mean: Array, beta: float, value: Array) -> Array:
    """Move an exponential moving average towards a value, in place, and return it."""
    mean *= beta
    mean += (1 - beta) * value
    return mean


def check_betas(betas: tuple[float, float]) -> tuple[float, float]:
    if not isinstance(betas, tuple | list) or len(betas) != 2:
        raise ArgumentError("betas", "a pair of numbers", betas)
    return check_number("betas[0]", betas[0], below=1), check_number("betas[1]", betas[1], below=1)
