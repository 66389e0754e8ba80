"""Submit one fit's tasks, wait for them, and leave nothing behind.

Calls travel as pickled bytes inside the task graph. So the scheduler needs no mltk, a worker checks
its version before it unpickles anything, and Dask can recompute whatever a lost worker held, which
it cannot do for scattered data.
"""

import asyncio
import pickle
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, wait
from concurrent.futures import Future as ThreadFuture
from typing import Any
from weakref import WeakSet

from distributed import Client, Future

from .. import __version__

MESSAGE_BYTES = 6 << 20  # Dask warns about a graph above 10 MB
POLL_SECONDS = 0.25


def _checked_call() -> Callable[..., Any]:
    """The function behind every task. Being local, it is pickled by value, and needs no mltk."""

    def call(version: str, pieces: list[bytes] | None = None, *arguments: Any) -> Any:
        import pickle
        import socket

        try:
            import mltk
        except ImportError:
            found = "no mltk"
        else:
            found = f"mltk {getattr(mltk, '__version__', 'of an unknown version')}"
        if found != f"mltk {version}":
            raise ImportError(
                f"A Dask worker on {socket.gethostname()} has {found}, but this process has "
                f"mltk {version}. Install the same version on every worker."
            )
        return pickle.loads(b"".join(pieces))(*arguments) if pieces else None

    return call


class Cluster:
    """A client, and the tasks that one fit has given it."""

    def __init__(self, client: Client) -> None:
        self._client, self._call = client, _checked_call()
        self._futures: WeakSet[Future] = WeakSet()

    def check_workers(self) -> None:
        """Raise if a worker lacks this version of mltk."""
        for outcome in self._client.run(self._call, __version__, on_error="return").values():
            if isinstance(outcome, ImportError):  # other errors come from a worker that just died
                raise outcome

    def workers(self, poll: Callable[[], object]) -> dict[str, int]:
        """Each worker's address and number of threads. If there is none, wait for the first."""
        while not (threads := self._client.nthreads()):
            # A pending task makes an adaptive cluster start a worker.
            started = self._start_gathering([self._submit("start", None, self._call, __version__)])
            while not wait([started], POLL_SECONDS).done:
                poll()
        return dict(threads)

    def submit(
        self, name: str, worker: str, function: Callable[..., Any], *inputs: Future
    ) -> Future:
        """Run function(*inputs), preferably on this worker. The function may hold much data."""
        payload = pickle.dumps(function, pickle.HIGHEST_PROTOCOL)
        pieces: list[Any] = [payload]
        if len(payload) > MESSAGE_BYTES:
            pieces = [
                self._submit("piece", worker, bytes, payload[start : start + MESSAGE_BYTES])
                for start in range(0, len(payload), MESSAGE_BYTES)
            ]
        return self._submit(name, worker, self._call, __version__, pieces, *inputs)

    def map(self, name: str, function: Callable[..., Any], *inputs: Sequence[Any]) -> list[Future]:
        """Run the function on each set of inputs, where those are. It takes one message."""
        call, pieces = self._call, [pickle.dumps(function, pickle.HIGHEST_PROTOCOL)]
        # Dask disregards where the inputs are for a large group of tasks, so each call has its own.
        group = _new_key(name)
        keys = [(group, index) for index in range(len(inputs[0]))]

        def task(*arguments: Any) -> Any:
            return call(__version__, pieces, *arguments)

        # Without a token of its own, Dask would hash the function's data, which is slow.
        task.__dask_tokenize__ = lambda: group  # type: ignore[attr-defined]
        futures: list[Future] = self._client.map(task, *inputs, key=keys)
        self._futures.update(futures)
        return futures

    def as_completed(
        self, groups: Sequence[list[Future]], workers: Iterable[str], poll: Callable[[], object]
    ) -> Iterator[tuple[int, list[Any]]]:
        """Each group's position and results, as they arrive. `poll` may raise, to end the wait.

        It ends early once all these workers are gone, and the caller must then submit the rest
        anew: Dask never resumes a task with a preferred worker after the cluster has been empty.
        """
        pending = {self._start_gathering(group): index for index, group in enumerate(groups)}
        while pending:
            poll()
            done, _ = wait(pending, POLL_SECONDS, FIRST_COMPLETED)
            for each in done:
                yield pending.pop(each), each.result()
            if not done and self._client.nthreads().keys().isdisjoint(workers):
                self._client.cancel([each for index in pending.values() for each in groups[index]])
                return

    def close(self) -> None:
        """Cancel and forget every task, also those that a traceback still refers to."""
        if self._client.status == "running":
            self._client.cancel(list(self._futures))

    def _submit(self, name: str, worker: str | None, *call: Any) -> Future:
        place = {"workers": [worker], "allow_other_workers": True} if worker else {}
        future = self._client.submit(*call, key=_new_key(name), **place)
        self._futures.add(future)
        return future

    def _start_gathering(self, futures: list[Future]) -> "ThreadFuture[list[Any]]":
        async def gather() -> list[Any]:
            return list(await self._client.gather(futures, asynchronous=True))

        return asyncio.run_coroutine_threadsafe(gather(), self._client.loop.asyncio_loop)


def _new_key(name: str) -> str:
    return f"mltk-{name}-{uuid.uuid4().hex}"
