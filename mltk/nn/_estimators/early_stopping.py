"""Early stopping on the loss of a validation set."""

from collections.abc import Callable

import numpy as np

from .._checks import Array
from .._layers.module import Module
from .._tensor import Tensor
from .._training.inference import predict
from .samples import Samples


class EarlyStopping:
    """The held-out loss after each epoch, and the weights that gave the lowest."""

    def __init__(
        self,
        network: Module,
        held_out: Samples,
        row_losses: Callable[[Tensor, Array], Tensor],
        patience: int,
    ) -> None:
        self._network, self._held_out, self._row_losses = network, held_out, row_losses
        self._patience = patience
        self._best_epoch = 0
        self.best_weights: dict[str, Array] = {}
        self.losses: list[float] = []

    def should_stop(self) -> bool:
        """Score the latest epoch. Return whether the best one is `patience` epochs ago."""
        X, targets, weights, _ = self._held_out
        losses = self._row_losses(Tensor(predict(self._network, X)), targets)
        self.losses.append(float(np.average(losses.data, weights=weights)))
        epoch = len(self.losses) - 1
        if not epoch or self.losses[epoch] < self.losses[self._best_epoch]:
            self._best_epoch, self.best_weights = epoch, self._network.state_dict()
        return epoch - self._best_epoch >= self._patience
