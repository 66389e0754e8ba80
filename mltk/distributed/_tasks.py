"""What runs on a worker. Each task is a pure function of its inputs, so Dask may repeat it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
from distributed import Reschedule, get_worker

from .._solvers import Floats, Indices, Matrix, Options, count_bytes
from .._solvers.dual import Part, PartSolutions, solve_all
from .._solvers.kernels import Gram, KernelPlan
from .._solvers.parallel import Cancelled, CancelToken, run_job, thread_scope

WATCH_SECONDS = 0.1


@dataclass(frozen=True)
class Shard:
    """Some or all of the training rows, with the plan that was chosen for all of them."""

    plan: KernelPlan
    X: Matrix

    def part(self, rows: Indices) -> "Shard":
        """The shard of some of these rows."""
        return Shard(self.plan, self.X[rows])

    @cached_property
    def gram(self) -> Gram:
        """The kernel among the rows, which the tasks of one worker share."""
        return Gram.of(self.plan, self.X)

    def matmul(self, targets: Indices, Z: Matrix, weights: Floats, precise: bool) -> Floats:
        """K(X[targets], Z) @ weights.T, within the bounds of the whole matrix."""
        kernel, sources = self._product_plan.build(self.X, Z), np.arange(Z.shape[0])
        work = len(targets) * len(sources) * kernel.entry_work
        return run_job(
            lambda each: kernel.matmul(each, targets, sources, weights, precise), None, work
        )

    @cached_property
    def _product_plan(self) -> KernelPlan:
        return self.plan.for_products()  # it keeps X prepared from one product to the next

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.plan, self.X)

    def __sizeof__(self) -> int:
        return count_bytes(self.X)


def hold(shard: Shard) -> Shard:
    """Keep a shard on this worker."""
    return shard


def join(order: Indices, *shards: Shard) -> Shard:
    """Stack the shards' rows, and put them in this order."""
    blocks = [shard.X for shard in shards]
    X = sp.vstack(blocks, format="csr") if sp.issparse(blocks[0]) else np.vstack(blocks)
    return Shard(shards[0].plan, X[order])


def multiply(Z: Matrix, weights: Floats, precise: bool, shard: Shard, wanted: bytes) -> Floats:
    """A product for the rows of the shard whose bits are set."""
    targets = np.flatnonzero(np.unpackbits(np.frombuffer(wanted, np.uint8)).view(bool))
    with _on_this_worker():
        return shard.matmul(targets, Z, weights, precise)


def solve(options: Options, part: Part, rows: Shard) -> PartSolutions:
    """Solve whole problems, on no more threads than this worker has."""
    n_threads = min(options.n_threads or 1, get_worker().state.nthreads)
    with _on_this_worker():
        [solutions] = solve_all(rows.gram, [part.batch()], replace(options, n_threads=n_threads))
    return part.pack(solutions)


@contextmanager
def _on_this_worker() -> Iterator[None]:
    """Use the worker's threads, and stop if the task is cancelled, which Dask itself would not."""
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
        with thread_scope(worker.state.nthreads, token):
            yield
    except Cancelled:
        raise Reschedule from None  # which has an effect only if the task is wanted again by now
    finally:
        has_ended.set()
