"""Iteration over arrays in mini-batches."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._checks import (
    Array,
    check_choice,
    check_flag,
    check_if_sparse,
    check_indices,
    check_integer,
    check_real_array,
)
from .._random import Seed, independent_generator, restored_generator

MAX_PADDING = 1_000_000


class Batch(NamedTuple):
    """One batch of a `BatchIterator`.

    Attributes
    ----------
    data, label : dict from name to ndarray
    pad : int
        The rows at the end that repeat earlier ones; with "roll_over", the rows at the front that
        were carried over.
    rows : ndarray
        Each row's number in the whole arrays.
    """

    data: dict[str, Array]
    label: dict[str, Array]
    pad: int
    rows: Array


class BatchIterator:
    """Batches of equal size from arrays, as MXNet's NDArrayIter makes them.

    One loop over it is an epoch. After a loop that ran to its end, the next one resets it.

    Parameters
    ----------
    data : array, list of arrays, or dict from name to array
        A list is always several arrays, named ``_0_data``, ``_1_data`` and so on; one array is
        named ``data``. A SciPy sparse matrix is made dense a batch at a time.
    label : array, list of arrays, or dict, optional
        Named likewise, after ``softmax_label``.
    batch_size : int, default=1
    shuffle : bool, default=False
        Put the rows in a new order for each epoch.
    last_batch_handle : {"pad", "discard", "roll_over"}, default="pad"
        Fill a short last batch from the start of the epoch, drop it, or open the next epoch with
        its rows.
    rng : int or numpy.random.Generator, optional
        Required to shuffle.

    Examples
    --------
    >>> batches = BatchIterator(np.arange(5), batch_size=2)
    >>> [(batch.data["data"].tolist(), batch.pad) for batch in batches]
    [([0, 1], 0), ([2, 3], 0), ([4, 0], 1)]
    """

    def __init__(
        self,
        data: Any,
        label: Any = None,
        batch_size: int = 1,
        shuffle: bool = False,
        last_batch_handle: str = "pad",
        *,
        rng: Seed | None = None,
    ) -> None:
        self._data, self._label = _named("data", data), _named("softmax_label", label)
        if not self._data:
            raise ValueError("data must hold at least one array.")
        lengths = [(name, x.shape[0]) for name, x in (*self._data.items(), *self._label.items())]
        self._length: int = lengths[0][1]
        if not self._length or any(length != self._length for _, length in lengths):
            raise ValueError(f"The arrays need one number of rows, above 0; got {dict(lengths)}.")
        self.batch_size = check_integer("batch_size", batch_size)
        self.last_batch_handle = check_choice(
            "last_batch_handle", last_batch_handle, ("pad", "discard", "roll_over")
        )
        if last_batch_handle == "roll_over":
            check_integer("batch_size, to roll over,", batch_size, most=self._length)
        if last_batch_handle == "pad":
            check_integer("batch_size, to pad,", batch_size, most=self._length + MAX_PADDING)
        self._generator = independent_generator(rng) if check_flag("shuffle", shuffle) else None
        self._finished = False
        self.hard_reset()

    def __len__(self) -> int:
        """Return the number of batches that the next loop gives."""
        rows = self._length + len(self._leftover() if self._finished else self._carried)
        full, rest = divmod(rows, self.batch_size)
        return full + (rest > 0 and self.last_batch_handle == "pad")

    def __iter__(self) -> Iterator[Batch]:
        if self._finished:
            self.reset()
        order, size = np.concatenate([self._carried, self._order]), self.batch_size
        for start in range(0, len(self) * size, size):
            rows = order.take(np.arange(start, start + size), mode="wrap")
            carried = len(self._carried) if start == 0 else 0
            yield self._batch(rows, carried or max(start + size - len(order), 0))
        self._finished = True

    def reset(self) -> None:
        """Start the next epoch, with the rows that a finished one held back."""
        self._begin_epoch(self._leftover() if self._finished else self._carried)

    def hard_reset(self) -> None:
        """Start the next epoch, and drop any rows that were held back."""
        self._begin_epoch(np.arange(0))

    def _begin_epoch(self, carried: Array) -> None:
        self._carried, self._order, self._finished = carried, np.arange(self._length), False
        if self._generator is not None:
            self._generator.shuffle(self._order)

    def _leftover(self) -> Array:
        if self.last_batch_handle != "roll_over":
            return np.arange(0)
        count = (len(self._carried) + self._length) % self.batch_size
        return self._order[self._length - count :]

    def _batch(self, rows: Array, pad: int) -> Batch:
        data = {name: take_rows(x, rows) for name, x in self._data.items()}
        return Batch(data, {name: take_rows(x, rows) for name, x in self._label.items()}, pad, rows)

    def _unpadded_size(self, batch: Batch) -> int:
        return self.batch_size - (batch.pad if self.last_batch_handle == "pad" else 0)

    def _sequential_batches(self) -> Iterator[Batch]:
        """Yield every row once, in order and unpadded, without changing the iterator's state."""
        for start in range(0, self._length, self.batch_size):
            yield self._batch(np.arange(start, min(start + self.batch_size, self._length)), 0)

    def _state(self) -> dict[str, Any]:
        return {
            "order": self._order,
            "carried": self._carried,
            "finished": self._finished,
            "generator": self._generator and self._generator.bit_generator.state,
        }

    def _restore(self, state: Mapping[str, Any]) -> None:
        if np.shape(state["order"]) != (self._length,):
            raise ValueError(f"The saved batches are not of {self._length} rows, as these are.")
        if (state["generator"] is None) != (self._generator is None):
            raise ValueError("The saved batches and these differ in shuffle.")
        max_carried = self.batch_size - 1 if self.last_batch_handle == "roll_over" else 0
        carried = np.shape(state["carried"])
        if len(carried) != 1 or carried[0] > max_carried:
            raise ValueError("The saved batches and these differ in what they roll over.")
        self._order, self._carried, self._finished, self._generator = (
            check_indices("order", state["order"], self._length),
            check_indices("carried", state["carried"], self._length),
            check_flag("finished", state["finished"]),
            self._generator and restored_generator(state["generator"]),
        )


def take_rows(array: Any, rows: Array | slice) -> Array:
    taken: Array = array[rows] if isinstance(array, np.ndarray) else array[rows].toarray()
    return taken


def _named(default: str, given: Any) -> dict[str, Any]:
    if given is None:
        return {}
    if sparse.issparse(given) or not isinstance(given, Mapping):  # a DOK matrix is a dict too
        arrays = given if isinstance(given, list | tuple) else [given]
        if isinstance(given, list | tuple) and not all(getattr(x, "shape", ()) for x in arrays):
            raise TypeError(
                f"A list given as {default} must hold arrays. Pass numpy.array(rows) for just one."
            )
        names = [default] if len(arrays) == 1 else [f"_{i}_{default}" for i in range(len(arrays))]
        given = dict(zip(names, arrays, strict=True))
    named = {
        name: check_if_sparse(name, x) if sparse.issparse(x) else check_real_array(name, x)
        for name, x in given.items()
    }
    for name, x in named.items():
        if not x.shape:
            raise ValueError(f"{name} must have an axis of samples; got a scalar.")
    return named
