"""The estimators' objective, their loop over epochs, and the state from which it continues."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, TypedDict

import numpy as np
from sklearn.utils import check_random_state, gen_batches

from .._checks import Array
from .._layers.module import Module
from .._tensor import Tensor, record, scaled
from .._training.batches import take_rows
from .._training.progress_bar import EpochBar
from .._training.step import check_weights, train_step
from ..optim import LBFGS, Optimizer
from ..optim._first_order import DECAYED_NAME
from .early_stopping import EarlyStopping
from .samples import Samples


class TrainingState(TypedDict):
    """What training needs, besides the network, to continue. It is plain data, for pickles."""

    seed: int  # decides the held-out rows, which a warm start must not train on
    generator: Mapping[str, Any]
    optimizer: dict[str, Any] | None
    rows_seen: int
    mean_weight: float  # of the rows seen


def new_training_state(random_state: int | np.random.RandomState | None) -> TrainingState:
    seed = int(check_random_state(random_state).randint(2**31 - 1))
    generator = np.random.default_rng(seed).bit_generator.state
    return TrainingState(seed=seed, generator=generator, optimizer=None, rows_seen=0, mean_weight=1)


def resume(optimizer: Optimizer, saved: dict[str, Any] | None) -> None:
    """Load an optimizer's saved state, but keep its present learning rate."""
    if saved is not None:
        with suppress(ValueError):  # after set_params chose another algorithm, it starts afresh
            optimizer.load_state_dict(saved | {"lr": optimizer.lr})


class Trainer:
    """Minimizes, for each batch of n rows, ``(sum(weight * loss) + alpha / 2 |W|^2) / n``.

    W stands for the network's weights without its biases. L-BFGS needs a fixed objective, so its
    batch is all the rows. It has no decay of its own, so ``weight_decay / 2 |W|^2`` is added.
    """

    def __init__(
        self,
        network: Module,
        optimizer: Optimizer,
        row_losses: Callable[[Tensor, Array], Tensor],
        *,
        batch_size: int,
        alpha: float,
        weight_decay: float,
    ) -> None:
        self._network, self._optimizer, self._row_losses = network, optimizer, row_losses
        self._batch_size = None if isinstance(optimizer, LBFGS) else batch_size
        self._alpha = alpha
        self._decay = weight_decay if isinstance(optimizer, LBFGS) else 0
        parameters = network.named_parameters()
        self._penalized = [parameters[name] for name in parameters if DECAYED_NAME.search(name)]

    def run(
        self,
        samples: Samples,
        epochs: int,
        rng: np.random.Generator,
        stopping: EarlyStopping | None,
        verbose: bool,
    ) -> list[float]:
        """Train the network in place, and return each epoch's loss."""
        losses = []
        with EpochBar(range(epochs), unit="epoch", disable=not verbose) as bar:
            for _ in bar:
                losses.append(self._run_epoch(samples, rng))
                bar.set_postfix_str(f"loss={losses[-1]:.4g}", refresh=False)
                if stopping and stopping.should_stop():
                    break
        check_weights(self._optimizer)
        self._optimizer.zero_grad()
        if stopping:
            self._network.load_state_dict(stopping.best_weights)
        return losses

    def _run_epoch(self, samples: Samples, rng: np.random.Generator) -> float:
        """Step once on each batch of the shuffled rows. Return the mean objective."""
        order, total = rng.permutation(len(samples.targets)), 0.0
        for batch in gen_batches(len(order), self._batch_size or len(order)):
            rows = order[batch]
            _, loss = train_step(self._optimizer, partial(self._forward, samples, rows))
            total += loss * len(rows)
        return total / len(order)

    def _forward(self, samples: Samples, rows: Array) -> tuple[Tensor, Tensor]:
        output = self._network(take_rows(samples.X, rows))
        row_weights = (samples.weights[rows] / len(rows)).astype(output.dtype)
        losses = self._row_losses(output, samples.targets[rows])
        loss = record(losses.data @ row_weights, (losses, lambda g, y: scaled(g, row_weights)))
        if penalty := self._decay + self._alpha / samples.weight_unit / len(rows):
            for weight in self._penalized:
                loss = loss + penalty / 2 * (weight * weight).sum()
        return output, loss
