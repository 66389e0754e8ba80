"""Adam and its relatives: moving averages of the gradient and of its square."""

from typing import Unpack

import numpy as np

from .._checks import Array, check_flag, check_number
from ._base import Parameters
from ._first_order import FirstOrder, SharedOptions, Update, average, check_betas, zeros


class _Moments(FirstOrder):
    def _configure(self, betas: tuple[float, float], eps: float, decoupled: bool) -> None:
        self.betas = check_betas(betas)
        self.eps = check_number("eps", eps)
        self.decoupled_weight_decay = check_flag("decoupled_weight_decay", decoupled)

    def _update_moments(self, update: Update) -> tuple[Array, Array, Array]:
        """Apply the decay, and return the gradient with its two updated averages."""
        if self.decoupled_weight_decay:
            w, g = update.weight, self._clipped(update)
            w *= 1 - update.lr * update.decay
        else:
            g = self._decayed_then_clipped(update)
        mean = average(update.state["mean"], self.betas[0], g)
        return g, mean, average(update.state["square"], self.betas[1], g * g)

    def _denominator(self, square: Array, t: int) -> Array:
        """Return sqrt(v) + eps, for the bias-corrected second moment v."""
        denominator: Array = np.sqrt(square)
        denominator *= (1 - self.betas[1] ** t) ** -0.5  # cheaper than dividing
        denominator += self.eps
        return denominator


class Adam(_Moments):
    """Adam: ``w -= lr m / (sqrt(v) + eps)``, for bias-corrected averages m of g and v of g^2.

    Parameters
    ----------
    params, weight_decay, **options
        As for `Optimizer`. Clipping comes after the decay is added.
    lr : float, default=0.001
    betas : (float, float), default=(0.9, 0.999)
    eps : float, default=1e-8
    amsgrad : bool, default=False
        Use the largest v so far.
    decoupled_weight_decay : bool, default=False
        Decay as `AdamW` does.
    lazy_update : bool, default=True
        With a row-sparse gradient, change only its rows of the weight and the state.
    """

    def __init__(
        self,
        params: Parameters,
        lr: float = 0.001,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        amsgrad: bool = False,
        *,
        decoupled_weight_decay: bool = False,
        lazy_update: bool = True,
        **options: Unpack[SharedOptions],
    ) -> None:
        super().__init__(params, lr, weight_decay, **options)
        self._configure(betas, eps, decoupled_weight_decay)
        self.amsgrad = check_flag("amsgrad", amsgrad)
        self._lazy = check_flag("lazy_update", lazy_update)

    def _new_state(self, weight: Array) -> dict[str, Array]:
        return zeros(weight, "mean", "square", *(["largest"] if self.amsgrad else []))

    def _update(self, update: Update) -> None:
        w, t = update.weight, update.t
        _, mean, square = self._update_moments(update)
        if self.amsgrad:
            square = np.maximum(update.state["largest"], square, out=update.state["largest"])
        w -= update.lr / (1 - self.betas[0] ** t) * mean / self._denominator(square, t)


class AdamW(Adam):
    """Adam with decoupled decay: ``w *= 1 - lr weight_decay`` before each step.

    Parameters
    ----------
    params, lr, betas, eps, amsgrad, lazy_update, **options
        As for `Adam`.
    weight_decay : float, default=0.01
    """

    def __init__(
        self,
        params: Parameters,
        lr: float = 0.001,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.01,
        amsgrad: bool = False,
        *,
        lazy_update: bool = True,
        **options: Unpack[SharedOptions],
    ) -> None:
        super().__init__(
            params, lr, betas, eps, weight_decay, amsgrad, lazy_update=lazy_update, **options
        )
        self.decoupled_weight_decay = True


class NAdam(_Moments):
    """Adam with Nesterov momentum (Dozat, 2016).

    At step t the momentum is ``betas[0] (1 - 0.96^(t momentum_decay) / 2)``.

    Parameters
    ----------
    params, betas, eps, weight_decay, decoupled_weight_decay, **options
        As for `Adam`.
    lr : float, default=0.002
    momentum_decay : float, default=0.004
    """

    def __init__(
        self,
        params: Parameters,
        lr: float = 0.002,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum_decay: float = 0.004,
        decoupled_weight_decay: bool = False,
        **options: Unpack[SharedOptions],
    ) -> None:
        super().__init__(params, lr, weight_decay, **options)
        self._configure(betas, eps, decoupled_weight_decay)
        self.momentum_decay = check_number("momentum_decay", momentum_decay)

    def _new_state(self, weight: Array) -> dict[str, Array]:
        return zeros(weight, "mean", "square") | {"momentum_product": np.ones(())}

    def _update(self, update: Update) -> None:
        w, t = update.weight, update.t
        g, mean, square = self._update_moments(update)
        mu, next_mu = (
            self.betas[0] * (1 - 0.96 ** (n * self.momentum_decay) / 2) for n in (t, t + 1)
        )
        update.state["momentum_product"] *= mu
        product = float(update.state["momentum_product"])
        direction = (1 - mu) / (1 - product) * g + next_mu / (1 - product * next_mu) * mean
        w -= update.lr * direction / self._denominator(square, t)
