"""Stochastic gradient descent, and its delay-compensated and Langevin forms."""

import math
from collections.abc import Mapping
from typing import Any, Unpack

from .._checks import Array, check_flag, check_number
from .._random import Seed, independent_generator, restored_generator
from ._base import Parameters
from ._first_order import FirstOrder, SharedOptions, Update, zeros


class SGD(FirstOrder):
    """Stochastic gradient descent: ``m = momentum m + (1 - dampening) g; w -= lr m``.

    Parameters
    ----------
    params, lr, weight_decay, **options
        As for `Optimizer`.
    momentum : float, default=0
    dampening : float, default=0
        Not applied on the first step.
    nesterov : bool, default=False
        Step along ``g + momentum m``. Needs momentum, and no dampening.
    lazy_update : bool, default=True
        With a row-sparse gradient, change only its rows of the weight and the state.
    """

    def __init__(
        self,
        params: Parameters,
        lr: float,
        momentum: float = 0,
        dampening: float = 0,
        weight_decay: float = 0,
        nesterov: bool = False,
        *,
        lazy_update: bool = True,
        **options: Unpack[SharedOptions],
    ) -> None:
        super().__init__(params, lr, weight_decay, **options)
        self.momentum = check_number("momentum", momentum)
        self.dampening = check_number("dampening", dampening)
        self.nesterov = check_flag("nesterov", nesterov)
        self._lazy = check_flag("lazy_update", lazy_update)
        if nesterov and (not momentum or dampening):
            raise ValueError("nesterov needs a momentum above 0 and a dampening of 0.")

    def _new_state(self, weight: Array) -> dict[str, Array]:
        return zeros(weight, "velocity") if self.momentum else {}

    def _update(self, update: Update) -> None:
        w, g = update.weight, self._clipped_then_decayed(update)
        if self.momentum:
            velocity = update.state["velocity"]
            velocity *= self.momentum
            velocity += (1 - self.dampening) * g if self.dampening and update.t > 1 else g
            g = g + self.momentum * velocity if self.nesterov else velocity
        w -= update.lr * g


class DCASGD(FirstOrder):
    """Delay-compensated SGD (Zheng et al., 2017).

    ``m = momentum m - lr (g + lamda g^2 (w - previous w)); w += m``.

    Parameters
    ----------
    params, weight_decay, **options
        As for `Optimizer`.
    lr : float, default=0.01
    momentum : float, default=0
    lamda : float, default=0.04
        The strength of the compensation, in MXNet's spelling.
    """

    def __init__(
        self,
        params: Parameters,
        lr: float = 0.01,
        momentum: float = 0,
        lamda: float = 0.04,
        weight_decay: float = 0,
        **options: Unpack[SharedOptions],
    ) -> None:
        super().__init__(params, lr, weight_decay, **options)
        self.momentum = check_number("momentum", momentum)
        self.lamda = check_number("lamda", lamda)

    def _new_state(self, weight: Array) -> dict[str, Array]:
        return zeros(weight, "velocity") | {"previous": weight.copy()}

    def _update(self, update: Update) -> None:
        w, velocity, previous = update.weight, update.state["velocity"], update.state["previous"]
        compensation = self.lamda * self._clipped(update) ** 2 * (w - previous)
        velocity *= self.momentum
        velocity -= update.lr * (self._clipped_then_decayed(update) + compensation)
        previous[...] = w
        w += velocity


class SGLD(FirstOrder):
    """Stochastic gradient Langevin dynamics: ``w += -lr / 2 g + Gaussian noise of variance lr``.

    Parameters
    ----------
    params, weight_decay, **options
        As for `Optimizer`.
    lr : float, default=0.01
    rng : int or numpy.random.Generator
        The source of the noise.
    """

    def __init__(
        self,
        params: Parameters,
        lr: float = 0.01,
        weight_decay: float = 0,
        *,
        rng: Seed,
        **options: Unpack[SharedOptions],
    ) -> None:
        super().__init__(params, lr, weight_decay, **options)
        self._generator = independent_generator(rng)

    def _new_state(self, weight: Array) -> dict[str, Array]:
        return {}

    def _update(self, update: Update) -> None:
        w = update.weight
        noise = self._generator.normal(0, math.sqrt(update.lr), w.shape)
        w += noise - update.lr / 2 * self._clipped_then_decayed(update)

    def _state(self) -> dict[str, Any]:
        return super()._state() | {"generator": self._generator.bit_generator.state}

    def _restore(self, state: Mapping[str, Any]) -> None:
        generator = restored_generator(state["generator"])
        super()._restore(state)
        self._generator = generator
