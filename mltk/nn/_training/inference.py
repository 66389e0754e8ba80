"""Running a network without training it."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from .._checks import Array
from .._graph import no_grad
from .._layers.module import Module, members
from .._tensor import Tensor, as_tensor
from .batches import Batch, BatchIterator

# The number of running `temporary_mode` blocks that rely on each (id of a layer, mode).
_mode_users: Counter[tuple[int, bool]] = Counter()
_mode_lock = threading.RLock()


def predict(network: Module, data: Any, batch_size: int = 256) -> Array:
    """Run a network in inference mode, a batch at a time.

    Parameters
    ----------
    network : Module
        Its training mode is restored afterwards.
    data : array, list or dict of arrays, or BatchIterator
        Of an iterator, only the arrays and the batch size are used, not its order or padding.
    batch_size : int, default=256

    Returns
    -------
    ndarray
        One row of output for each row of input, in the input's order.
    """
    if not isinstance(data, BatchIterator):
        # "discard" allows any batch size. No row is lost, as `_sequential_batches` ignores it.
        data = BatchIterator(data, batch_size=batch_size, last_batch_handle="discard")
    with temporary_mode(network, training=False), no_grad():
        return np.concatenate(
            [forward_batch(network, batch).data for batch in data._sequential_batches()]
        )


def forward_batch(network: Module, batch: Batch) -> Tensor:
    output = network(*batch.data.values())
    if getattr(output, "shape", ())[:1] != batch.rows.shape:
        raise ValueError(
            f"The network must return one tensor with a row for each of the {len(batch.rows)} "
            f"samples; got {getattr(output, 'shape', type(output).__name__)}."
        )
    return as_tensor(output)


@contextmanager
def temporary_mode(network: Module, training: bool) -> Iterator[None]:
    """Put every layer in a mode. If calls overlap in threads, the last to end restores the old."""
    with _mode_lock:
        switched = [
            layer
            for layer in members(network, Module).values()
            if layer.training != training or (id(layer), training) in _mode_users
        ]
        for layer in switched:
            _mode_users[id(layer), training] += 1
            layer.training = training
    try:
        yield
    finally:
        with _mode_lock:
            for layer in switched:
                _mode_users[id(layer), training] -= 1
                if not _mode_users[id(layer), training]:
                    del _mode_users[id(layer), training]
                    layer.training = not training
