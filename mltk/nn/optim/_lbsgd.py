"""Large-batch SGD."""

import math
from typing import Unpack

import numpy as np

from .._checks import Array, check_choice, check_integer, check_number
from ._base import Parameters
from ._first_order import FirstOrder, SharedOptions, Update, zeros

WARMUP_POWERS = {"linear": 1, "power2": 2, "sqrt": 0.5}


class LBSGD(FirstOrder):
    """Large-batch SGD: one step of momentum SGD on the mean of every `batch_scale` gradients.

    Parameters
    ----------
    params, weight_decay, **options
        As for `Optimizer`.
    lr : float, default=0.01
    momentum : float, default=0
    batch_scale : int, default=1
    warmup_strategy : {"linear", "power2", "sqrt", "lars"}, default="linear"
        How the factor on `lr` rises from 1 to `batch_scale`. With "lars" it is instead
        ``sqrt(|w|^2 / (|g|^2 + weight_decay |w|^2))``, limited to [0.01, 100].
    warmup_epochs : int, default=5
    updates_per_epoch : int, default=32
    begin_epoch : int, default=0
        The epochs that passed before the first step. Leave it unchanged when restoring state.
    """

    def __init__(
        self,
        params: Parameters,
        lr: float = 0.01,
        momentum: float = 0,
        weight_decay: float = 0,
        *,
        batch_scale: int = 1,
        warmup_strategy: str = "linear",
        warmup_epochs: int = 5,
        updates_per_epoch: int = 32,
        begin_epoch: int = 0,
        **options: Unpack[SharedOptions],
    ) -> None:
        super().__init__(params, lr, weight_decay, **options)
        self.momentum = check_number("momentum", momentum)
        self.batch_scale = check_integer("batch_scale", batch_scale)
        strategies = [*WARMUP_POWERS, "lars"]
        self.warmup_strategy = check_choice("warmup_strategy", warmup_strategy, strategies)
        self.warmup_epochs = check_integer("warmup_epochs", warmup_epochs, 0)
        self.updates_per_epoch = check_integer("updates_per_epoch", updates_per_epoch)
        self.begin_epoch = check_integer("begin_epoch", begin_epoch, 0)

    def _new_state(self, weight: Array) -> dict[str, Array]:
        return zeros(weight, "total", "velocity")

    def _update(self, update: Update) -> None:
        w, total, velocity = update.weight, update.state["total"], update.state["velocity"]
        total += update.grad
        position = self.begin_epoch * self.updates_per_epoch + update.t
        if position % self.batch_scale:
            return
        update = update._replace(grad=total / self.batch_scale)
        total[...] = 0
        factor = _lars(update) if self.warmup_strategy == "lars" else self._warmup(position)
        velocity *= self.momentum
        velocity -= update.lr * factor * self._clipped_then_decayed(update)
        w += velocity

    def _warmup(self, position: int) -> float:
        length = self.warmup_epochs * self.updates_per_epoch
        if position >= length:
            return self.batch_scale
        progress = math.pow(position / length, WARMUP_POWERS[self.warmup_strategy])
        return 1 + (self.batch_scale - 1) * progress


def _lars(update: Update) -> float:
    weight, gradient = (np.square(x, dtype=np.float64).sum() for x in (update.weight, update.grad))
    ratio = math.sqrt(weight / (gradient + update.decay * weight + 1e-18))
    return min(max(ratio, 0.01), 100)
