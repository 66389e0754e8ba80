"""The training loop."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from .._checks import ArgumentError, check_integer
from .._graph import no_grad
from .._layers.module import Initializer, Module, initialize_missing
from .._operations.losses import cross_entropy, mse_loss
from .._random import Seed
from .._tensor import Tensor
from ..init import uniform
from ..metrics import MSE, Accuracy, Metric
from ..optim import SGD, Optimizer
from .batches import Batch, BatchIterator
from .inference import forward_batch, temporary_mode
from .progress_bar import EpochBar
from .step import check_weights, train_step

Loss: TypeAlias = Callable[..., Tensor]


@dataclass
class Progress:
    """What `fit` tells its callbacks.

    Attributes
    ----------
    network : Module
    optimizer : Optimizer
    batches : BatchIterator
        The training data.
    epoch, batch : int
        The ones just finished or under way, counted from 0.
    scores : dict from str to float
        The loss and the metrics over this epoch so far.
    history : dict from str to list of float
        What `fit` will return, up to the previous epoch.
    """

    network: Module
    optimizer: Optimizer
    batches: BatchIterator
    epoch: int = 0
    batch: int = 0
    scores: dict[str, float] = field(default_factory=dict)
    history: dict[str, list[float]] = field(default_factory=dict)


Callback: TypeAlias = Callable[[Progress], object]


def fit(
    network: Module,
    batches: BatchIterator,
    num_epoch: int,
    *,
    loss: Loss = cross_entropy,
    optimizer: Optimizer | None = None,
    metrics: Metric | Iterable[Metric] | None = None,
    validation: BatchIterator | None = None,
    batch_callbacks: Callback | Iterable[Callback] = (),
    epoch_callbacks: Callback | Iterable[Callback] = (),
    begin_epoch: int = 0,
    initializer: Initializer = uniform,
    rng: Seed | None = None,
    progress_bar: bool = False,
) -> dict[str, list[float]]:
    """Train a network in place.

    Each batch gets a forward pass, a backward pass, an update, the metrics and the batch
    callbacks. Each epoch ends with the epoch callbacks, validation and a reset of the batches.

    Parameters
    ----------
    network : Module
        Called with a batch's data arrays.
    batches : BatchIterator
        Padding rows are trained on, but left out of the metrics.
    num_epoch : int
        The epoch to stop before.
    loss : callable, default=cross_entropy
        Maps the output and a batch's label arrays to the mean loss.
    optimizer : Optimizer, default=SGD(lr=0.01)
    metrics : Metric or list of Metric, optional
        They see the first label array. By default accuracy with `cross_entropy`, the MSE with
        `mse_loss`, and none with any other loss.
    validation : BatchIterator, optional
        Scored after each epoch, on every row once.
    batch_callbacks, epoch_callbacks : callable or list of callable
        Called with a `Progress`. If an epoch callback returns True, that epoch is the last.
    begin_epoch : int, default=0
        The epoch to start with, such as the number of a checkpoint that was loaded.
    initializer : callable, default=init.uniform
        For layers that are not yet initialized. The others keep their weights.
    rng : int or numpy.random.Generator, optional
        Required if there are such layers.
    progress_bar : bool, default=False

    Returns
    -------
    dict from str to list of float
        Each epoch's ``"loss"`` and metrics by name, and the same after ``"validation_"``.

    Raises
    ------
    ValueError
        If the loss or the weights stop being finite.
    """
    _check_batches(batches, validation)
    begin_epoch = check_integer("begin_epoch", begin_epoch, 0)
    epochs = range(begin_epoch, check_integer("num_epoch", num_epoch, begin_epoch))
    scores = _RunningScores(loss, metrics)
    after_batch = _listed("batch_callbacks", batch_callbacks, callable)
    after_epoch = _listed("epoch_callbacks", epoch_callbacks, callable)
    initialize_missing(network, rng, initializer)
    progress = Progress(network, _checked_optimizer(network, optimizer), batches)

    bar = EpochBar(total=len(epochs), unit="epoch", disable=not progress_bar)
    with temporary_mode(network, training=True), bar:
        for epoch in epochs:
            progress.epoch = epoch
            _train_epoch(progress, scores, after_batch)
            stop_requests = [callback(progress) for callback in after_epoch]
            results = progress.scores | _validate(network, validation, scores)
            for name, value in results.items():
                progress.history.setdefault(name, []).append(value)
            batches.reset()
            bar.set_postfix(results, refresh=False)
            bar.update()
            if any(stop is True or stop is np.True_ for stop in stop_requests):
                break
    return progress.history


class _RunningScores:
    """The loss function and the metrics, with their running means."""

    def __init__(self, loss: Loss, metrics: Metric | Iterable[Metric] | None) -> None:
        if not callable(loss):
            raise ArgumentError("loss", "a function, such as cross_entropy", loss)
        if metrics is None:
            metrics = Accuracy() if loss is cross_entropy else MSE() if loss is mse_loss else []
        self.loss = loss
        self.metrics = _listed("metrics", metrics, lambda metric: isinstance(metric, Metric))
        names = ["loss", *(metric.name for metric in self.metrics)]
        if len(set(names)) < len(names):
            raise ValueError(f"The loss and the metrics need distinct names; got {names}.")

    def forward(self, network: Module, batch: Batch) -> tuple[Tensor, Tensor]:
        """Return the network's output and its loss."""
        output = forward_batch(network, batch)
        loss = self.loss(output, *batch.label.values())
        if not isinstance(loss, Tensor) or loss.size != 1:
            raise ArgumentError("The loss", "a Tensor of one number", loss)
        return output, loss

    def reset(self) -> None:
        self.total_loss, self.rows = 0.0, 0
        for metric in self.metrics:
            metric.reset()

    def update(self, batch: Batch, output: Tensor, loss: float, rows: int) -> None:
        self.total_loss += loss * rows
        self.rows += rows
        for metric in self.metrics:
            metric.update(next(iter(batch.label.values()))[:rows], output.data[:rows])

    def get(self) -> dict[str, float]:
        return {"loss": self.total_loss / self.rows} | {m.name: m.get() for m in self.metrics}


def _train_epoch(progress: Progress, scores: _RunningScores, callbacks: list[Callback]) -> None:
    scores.reset()
    for number, batch in enumerate(progress.batches):
        forward = partial(scores.forward, progress.network, batch)
        output, loss = train_step(progress.optimizer, forward)
        scores.update(batch, output, loss, progress.batches._unpadded_size(batch))
        progress.batch, progress.scores = number, scores.get()
        for callback in callbacks:
            callback(progress)
    check_weights(progress.optimizer)


def _validate(
    network: Module, batches: BatchIterator | None, scores: _RunningScores
) -> dict[str, float]:
    if batches is None:
        return {}
    scores.reset()
    with temporary_mode(network, training=False), no_grad():
        for batch in batches._sequential_batches():
            output, loss = scores.forward(network, batch)
            scores.update(batch, output, loss.item(), len(batch.rows))
    return {f"validation_{name}": value for name, value in scores.get().items()}


def _check_batches(batches: BatchIterator, validation: BatchIterator | None) -> None:
    given = {"batches": batches} | ({} if validation is None else {"validation": validation})
    for name, iterator in given.items():
        if not isinstance(iterator, BatchIterator):
            raise TypeError(f"{name} must be a BatchIterator; got {type(iterator).__name__}.")
        if not iterator._label:
            raise ValueError(f"{name} has no labels.")
    if not len(batches):
        raise ValueError("batch_size exceeds the number of rows, so every row is discarded.")


def _checked_optimizer(network: Module, optimizer: Optimizer | None) -> Optimizer:
    if optimizer is None:
        return SGD(network.parameters(), lr=0.01)
    if not isinstance(optimizer, Optimizer):
        raise ArgumentError("optimizer", "an instance of a class in mltk.nn.optim", optimizer)
    if set(map(id, optimizer.parameters())).isdisjoint(map(id, network.parameters())):
        raise ValueError("The optimizer holds none of this network's parameters.")
    return optimizer


def _listed(name: str, given: Any, is_valid: Callable[[Any], bool]) -> list[Any]:
    items = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    for item in items:
        if not is_valid(item):
            raise TypeError(f"{name} cannot hold {item!r}.")
    return items
