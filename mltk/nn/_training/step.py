"""One optimizer step, with checks that the loss and the weights stay finite."""

import math
from collections.abc import Callable

import numpy as np

from .._graph import recording
from .._tensor import Tensor
from ..optim import Optimizer

_ADVICE = "Check the data for NaN, scale it, or lower the learning rate."


def train_step(
    optimizer: Optimizer, forward: Callable[[], tuple[Tensor, Tensor]]
) -> tuple[Tensor, float]:
    """Step on the loss of `forward`. Return its output and loss from before the update."""
    first: list[tuple[Tensor, float]] = []

    def closure() -> Tensor:
        optimizer.zero_grad()
        output, loss = forward()
        if not first:  # a line search may try, and reject, a point without a finite loss
            if not math.isfinite(loss.item()):
                raise ValueError(f"The loss is {loss.item()}. {_ADVICE}")
            first.append((output, loss.item()))
        loss.backward()
        return loss

    # Divergence is reported by one ValueError, so NumPy's warnings about it are silenced.
    with recording(True), np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        optimizer.step(closure)
    return first[0]


def check_weights(optimizer: Optimizer) -> None:
    if not all(np.isfinite(parameter.data).all() for parameter in optimizer.parameters()):
        raise ValueError(f"The weights are no longer finite. {_ADVICE}")
