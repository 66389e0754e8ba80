"""Follow-the-leader optimizers, which compute each weight afresh from their state.

Both divide by the learning rate, so they skip a step whose rate is 0.
"""

from typing import Unpack

import numpy as np

from .._checks import Array, check_number, check_positive
from ._base import Parameters
from ._first_order import FirstOrder, SharedOptions, Update, average, check_betas, zeros


class FTML(FirstOrder):
    """Follow the moving leader (Zheng and Kwok, 2017).

    With v the bias-corrected average of g^2, and d the previous D::

        D = (1 - beta1^t) / lr (sqrt(v) + eps)
        z = beta1 z + (1 - beta1) g - (D - beta1 d) w
        w = -z / D

    Parameters
    ----------
    params, weight_decay, **options
        As for `Optimizer`. Clipping comes after the decay is added.
    lr : float, default=0.01
    betas : (float, float), default=(0.6, 0.999)
    eps : float, default=1e-8
    """

    def __init__(
        self,
        params: Parameters,
        lr: float = 0.01,
        betas: tuple[float, float] = (0.6, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
        **options: Unpack[SharedOptions],
    ) -> None:
        super().__init__(params, lr, weight_decay, **options)
        self.betas = check_betas(betas)
        self.eps = check_positive("eps", eps)

    def _new_state(self, weight: Array) -> dict[str, Array]:
        return zeros(weight, "square", "z", "d")

    def _update(self, update: Update) -> None:
        if not update.lr:
            return
        w, g, t = update.weight, self._decayed_then_clipped(update), update.t
        z, d = update.state["z"], update.state["d"]
        beta1, beta2 = self.betas
        square = average(update.state["square"], beta2, g * g)
        new_d = (1 - beta1**t) / update.lr * (np.sqrt(square / (1 - beta2**t)) + self.eps)
        average(z, beta1, g)
        z -= (new_d - beta1 * d) * w
        d[...] = new_d
        w[...] = -z / d


class FTRL(FirstOrder):
    """Follow the regularized leader (McMahan et al., 2013), which makes weights exactly zero.

    A row-sparse gradient changes only its rows. ::

        z += g - (sqrt(n + g^2) - sqrt(n)) w / lr
        n += g^2
        w = (sign(z) l1 - z) / ((beta + sqrt(n)) / lr + weight_decay) where |z| > l1, else 0

    Parameters
    ----------
    params, weight_decay, **options
        As for `Optimizer`.
    lr : float, default=0.1
    l1 : float, default=0.01
        The strength of the L1 penalty.
    beta : float, default=1
    """

    _lazy = True

    def __init__(
        self,
        params: Parameters,
        lr: float = 0.1,
        l1: float = 0.01,
        beta: float = 1,
        weight_decay: float = 0,
        **options: Unpack[SharedOptions],
    ) -> None:
        super().__init__(params, lr, weight_decay, **options)
        self.l1 = check_number("l1", l1)
        self.beta = check_number("beta", beta)

    def _new_state(self, weight: Array) -> dict[str, Array]:
        return zeros(weight, "z", "total")

    def _update(self, update: Update) -> None:
        if not update.lr:
            return
        w, g = update.weight, self._clipped(update)
        z, total = update.state["z"], update.state["total"]
        root_before = np.sqrt(total)
        total += g * g
        root = np.sqrt(total)
        z += g - (root - root_before) * w / update.lr
        denominator = (self.beta + root) / update.lr + update.decay
        w[...] = 0
        np.divide(np.sign(z) * self.l1 - z, denominator, out=w, where=~(abs(z) <= self.l1))
