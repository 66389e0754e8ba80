"""What runs on a worker. Each task is a pure function of its inputs, so Dask may repeat it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
from distributed import Reschedule, get_worker

from .._solvers import (
    Cancelled,
    CancelToken,
    Floats,
    Gram,
    Indices,
    KernelFunction,
    Matrix,
    Part,
    PartSolutions,
    Settings,
    Shard,
    count_bytes,
    solve_all,
)

WATCH_SECONDS = 0.1


@dataclass(frozen=True)
class AllRows:
    """The training rows. The tasks of one worker share their `Gram`."""

    function: KernelFunction
    X: Matrix

    @cached_property
    def gram(self) -> Gram:
        """The kernel among them."""
        return self.function.gram(self.X)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.function, self.X)

    def __sizeof__(self) -> int:
        return count_bytes(self.X)


def hold(shard: Shard) -> Shard:
    """Keep a shard on this worker."""
    return shard


def join(order: Indices, *shards: Shard) -> AllRows:
    """Stack the shards' rows, and put them in this order."""
    blocks = [shard.X for shard in shards]
    X = sp.vstack(blocks, format="csr") if sp.issparse(blocks[0]) else np.vstack(blocks)
    return AllRows(shards[0].function, X[order])


def multiply(Z: Matrix, weights: Floats, precise: bool, shard: Shard, wanted: bytes) -> Floats:
    """A product for the rows of the shard whose bits are set, on all of this worker's threads."""
    targets = np.flatnonzero(np.unpackbits(np.frombuffer(wanted, np.uint8)).view(bool))
    with _cancellation() as cancel:
        return shard.matmul(targets, Z, weights, precise, get_worker().state.nthreads, cancel)


def solve(
    settings: Settings, cache_bytes: float, most_threads: int, part: Part, rows: AllRows
) -> PartSolutions:
    """Solve whole problems."""
    n_threads = min(most_threads, get_worker().state.nthreads)
    with _cancellation() as cancel:
        [solutions] = solve_all(
            [(rows.gram, part.batch())], settings, cache_bytes, n_threads, cancel
        )
    return part.pack(solutions)


@contextmanager
def _cancellation() -> Iterator[CancelToken]:
    """A token that follows this task's cancellation. Dask itself lets a running task finish."""
    worker, token, has_ended = get_worker(), CancelToken(), threading.Event()
    key = worker.get_current_task()

    def watch() -> None:
        if has_ended.is_set():
            return
        if key not in worker.state.tasks or worker.state.tasks[key].state == "cancelled":
            token.cancel()
        else:
            worker.loop.call_later(WATCH_SECONDS, watch)

    worker.loop.add_callback(watch)
    try:
        yield token
    except Cancelled:
        raise Reschedule from None  # which has an effect only if the task is wanted again by now
    finally:
        has_ended.set()
