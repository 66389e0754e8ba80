"""The training rows on the workers, one shard each, and the kernel's products with them."""

import math
import threading
import time
from collections.abc import Callable
from functools import partial, reduce
from typing import NamedTuple

import numpy as np
from distributed import Future
from numpy.typing import NDArray

from .._solvers import Floats, Indices, costs, count_bytes
from .._solvers.kernels import Gram, Kernel, PythonKernel
from .._solvers.parallel import Worker
from . import _tasks
from ._cluster import MESSAGE_BYTES, Cluster

RUN_ROWS = 61  # rows are dealt in runs of a prime length, which no period of the data will match
CHECK_SECONDS = 1.0
LEAST_GROWTH = 1.25  # of the cluster, for which it pays to deal the rows anew


class Request(NamedTuple):
    """Target rows, as a bit for each row of each shard, and their places among the answers."""

    targets: Indices
    bits: list[bytes]
    places: Indices


class RemoteRows:
    """Sends the rows when they are first needed, and again only if the workers change."""

    def __init__(self, cluster: Cluster, gram: Gram) -> None:
        self._cluster, self._rows = cluster, _tasks.Shard(gram.plan, gram.X)
        self._entry_work, self.can_multiply = (
            gram.centred.entry_work,
            gram.centred.computes_products,
        )
        self._holders: dict[str, int] = {}
        # With the shards end to end: each row's place, and where each shard ends.
        self._places = self._ends = np.empty(0, dtype=np.intp)
        self._request: Request | None = None  # the targets stay the same for many rounds
        self._shards: list[Future] = []
        self._joined: Future | None = None
        self._checked_at = -math.inf
        self._lock = threading.Lock()  # one product fills the cluster

    def joined(self) -> Future:
        """All rows in one piece, which workers fetch from one another. They must be dealt first."""
        if self._joined is None:
            join = partial(_tasks.join, self._places)
            self._joined = self._cluster.submit("rows", min(self._holders), join, *self._shards)
        return self._joined

    def multiply(
        self,
        targets: Indices,
        sources: Indices,
        weights: Floats,
        precise: bool,
        poll: Callable[[], object],
    ) -> Floats | None:
        """K[targets, sources] @ weights.T, or None if sending costs more than computing."""
        X = self._rows.X
        row_bytes = count_bytes(X) / X.shape[0] + weights.itemsize * len(weights)
        work, sending = len(targets) * self._entry_work, costs.SEND_BYTE * row_bytes
        if work * len(sources) < costs.REMOTE_PRODUCT or work < sending * max(2, len(self._shards)):
            return None
        n_messages = min(len(sources), math.ceil(len(sources) * row_bytes / MESSAGE_BYTES))
        shares = (slice(first, None, n_messages) for first in range(n_messages))
        calls = (
            partial(_tasks.multiply, X[sources[s]], weights[:, s].copy(), precise) for s in shares
        )
        with self._lock:
            return reduce(np.add, (self._on_shards(call, targets, poll) for call in calls))

    def follow_the_cluster(self, poll: Callable[[], object]) -> dict[str, int]:
        """Return the workers, after dealing the rows anew if one has left or many have joined.

        Dask recovers a lost shard by itself, but on a worker that then has twice the work.
        """
        workers, self._checked_at = self._cluster.workers(poll), time.monotonic()
        has_grown = sum(workers.values()) >= LEAST_GROWTH * sum(self._holders.values())
        if has_grown or self._holders.keys() - workers.keys():
            self._deal(workers)
        return workers

    def _on_shards(
        self, function: Callable[..., Floats], targets: Indices, poll: Callable[[], object]
    ) -> Floats:
        """The function's values for the targets, each from the shard that holds it."""
        if time.monotonic() - self._checked_at >= CHECK_SECONDS:
            self.follow_the_cluster(poll)
        while True:
            if self._request is None or not np.array_equal(targets, self._request.targets):
                self._request = self._request_for(targets)
            futures = self._cluster.map("product", function, self._shards, self._request.bits)
            for _, values in self._cluster.as_completed([futures], self._holders, poll):
                return np.asarray(np.concatenate(values).take(self._request.places, axis=0))
            self.follow_the_cluster(poll)

    def _request_for(self, targets: Indices) -> Request:
        places, is_wanted = self._places[targets], np.zeros(len(self._places), dtype=bool)
        is_wanted[places] = True
        bits = [np.packbits(each).tobytes() for each in np.split(is_wanted, self._ends[:-1])]
        return Request(targets, bits, is_wanted.cumsum()[places] - 1)

    def _deal(self, workers: dict[str, int]) -> None:
        """Give each worker rows in proportion to its threads."""
        turns = np.repeat(np.arange(len(workers)), list(workers.values()))
        owners = turns[np.arange(self._rows.X.shape[0]) // RUN_ROWS % len(turns)]
        order = owners.argsort(kind="stable")
        self._holders, self._joined, self._request = workers, None, None
        self._places = order.argsort(kind="stable")
        self._ends = np.bincount(owners, minlength=len(workers)).cumsum()
        self._shards = [
            self._cluster.submit("shard", worker, partial(_tasks.hold, self._rows.part(members)))
            for worker, members in zip(workers, np.split(order, self._ends[:-1]), strict=True)
        ]


class RemoteKernel(PythonKernel):
    """The `local` kernel, whose large products the workers compute within the same bounds."""

    def __init__(self, local: Kernel, rows: RemoteRows) -> None:
        super().__init__(local.bounds, local.entry_work)
        self._local, self._rows = local, rows

    def write_block(
        self, worker: Worker, targets: Indices, sources: Indices, out: NDArray[np.floating]
    ) -> None:
        """Blocks are small, and stay here."""
        self._local.fill_padded(worker, targets, sources, out)

    def product(
        self, worker: Worker, targets: Indices, sources: Indices, weights: Floats, precise: bool
    ) -> Floats:
        """K[targets, sources] @ weights.T, from wherever that is faster."""
        remote = self._rows.multiply(targets, sources, weights, precise, worker.poll)
        if remote is None:
            return self._local.matmul(worker, targets, sources, weights, precise)
        return remote
