"""Optimizers that divide each element's step by the size of its past gradients."""

from typing import Unpack

import numpy as np

from .._checks import ArgumentError, Array, check_flag, check_number
from .._row_sparse import RowSparse
from ._base import Parameters
from ._first_order import FirstOrder, SharedOptions, Update, average, zeros


class Adagrad(FirstOrder):
    """Adagrad: ``h += g^2; w -= lr / (1 + (t - 1) lr_decay) g / (sqrt(h) + eps)``.

    A row-sparse gradient changes only its rows, and cannot be combined with weight decay.

    Parameters
    ----------
    params, weight_decay, **options
        As for `Optimizer`.
    lr : float, default=0.01
    lr_decay : float, default=0
    initial_accumulator_value : float, default=0
        The first value of h.
    eps : float, default=1e-10
    """

    _lazy = True

    def __init__(
        self,
        params: Parameters,
        lr: float = 0.01,
        lr_decay: float = 0,
        weight_decay: float = 0,
        initial_accumulator_value: float = 0,
        eps: float = 1e-10,
        **options: Unpack[SharedOptions],
    ) -> None:
        super().__init__(params, lr, weight_decay, **options)
        self.lr_decay = check_number("lr_decay", lr_decay)
        self.initial_accumulator_value = check_number(
            "initial_accumulator_value", initial_accumulator_value
        )
        self.eps = check_number("eps", eps)

    def _checked_gradient(self, index: int) -> Array | RowSparse | None:
        gradient = super()._checked_gradient(index)
        if isinstance(gradient, RowSparse) and self._decay(index):
            raise ArgumentError("weight_decay", "0 for row-sparse gradients", self.weight_decay)
        return gradient

    def _new_state(self, weight: Array) -> dict[str, Array]:
        return {"total": np.full_like(weight, self.initial_accumulator_value)}

    def _update(self, update: Update) -> None:
        w, g, total = update.weight, self._clipped_then_decayed(update), update.state["total"]
        total += g * g
        w -= update.lr / (1 + (update.t - 1) * self.lr_decay) * g / (np.sqrt(total) + self.eps)


class Adadelta(FirstOrder):
    """Adadelta: ``d = g sqrt((u + eps) / (v + eps)); w -= lr d``, averaging d^2 in u, g^2 in v.

    Parameters
    ----------
    params, weight_decay, **options
        As for `Optimizer`.
    lr : float, default=1
    rho : float, default=0.9
        The share of each average that is kept.
    eps : float, default=1e-6
    """

    def __init__(
        self,
        params: Parameters,
        lr: float = 1.0,
        rho: float = 0.9,
        eps: float = 1e-6,
        weight_decay: float = 0,
        **options: Unpack[SharedOptions],
    ) -> None:
        super().__init__(params, lr, weight_decay, **options)
        self.rho = check_number("rho", rho, below=1)
        self.eps = check_number("eps", eps)

    def _new_state(self, weight: Array) -> dict[str, Array]:
        return zeros(weight, "square", "delta_square")

    def _update(self, update: Update) -> None:
        w, g, state = update.weight, self._clipped_then_decayed(update), update.state
        square = average(state["square"], self.rho, g * g)
        delta = g * np.sqrt((state["delta_square"] + self.eps) / (square + self.eps))
        average(state["delta_square"], self.rho, delta * delta)
        w -= update.lr * delta


class RMSprop(FirstOrder):
    """RMSprop: ``m = momentum m + g / (sqrt(v) + eps); w -= lr m``, for an average v of g^2.

    Parameters
    ----------
    params, weight_decay, **options
        As for `Optimizer`. Clipping comes after the decay is added.
    lr : float, default=0.01
    alpha : float, default=0.99
        The share of each average that is kept.
    eps : float, default=1e-8
    momentum : float, default=0
    centered : bool, default=False
        Subtract the square of the average of g from v.
    """

    def __init__(
        self,
        params: Parameters,
        lr: float = 0.01,
        alpha: float = 0.99,
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum: float = 0,
        centered: bool = False,
        **options: Unpack[SharedOptions],
    ) -> None:
        super().__init__(params, lr, weight_decay, **options)
        self.alpha = check_number("alpha", alpha, below=1)
        self.eps = check_number("eps", eps)
        self.momentum = check_number("momentum", momentum)
        self.centered = check_flag("centered", centered)

    def _new_state(self, weight: Array) -> dict[str, Array]:
        needed = {"square": True, "mean": self.centered, "velocity": self.momentum}
        return zeros(weight, *(name for name in needed if needed[name]))

    def _update(self, update: Update) -> None:
        w, g, state = update.weight, self._decayed_then_clipped(update), update.state
        variance = average(state["square"], self.alpha, g * g)
        if self.centered:  # rounding can take a steady gradient's variance below zero
            variance = np.maximum(variance - average(state["mean"], self.alpha, g) ** 2, 0)
        direction = g / (np.sqrt(variance) + self.eps)
        if self.momentum:
            state["velocity"] *= self.momentum
            state["velocity"] += direction
            direction = state["velocity"]
        w -= update.lr * direction
