"""Run jobs on a pool of threads that lives no longer than the call."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import NamedTuple, TypeVar

from .. import costs
from .cores import spread, usable_cores
from .limits import share_of_cores
from .pool import Cancelled, CancelToken, ThreadPool, Worker

Job = TypeVar("Job")
Result = TypeVar("Result")


class Scope(NamedTuple):
    """The defaults that `thread_scope` has set for the current thread."""

    n_threads: int | None = None
    cancel: CancelToken | None = None


_NO_SCOPE = Scope()
_scope = ContextVar("thread_scope", default=_NO_SCOPE)


@contextmanager
def thread_scope(n_threads: int | None, cancel: CancelToken | None = None) -> Iterator[None]:
    """Set the default thread count and cancel token of the current thread.

    This reaches the fits inside a pipeline or meta-estimator, which cannot be given arguments.
    """
    outer = _scope.get()
    token = _scope.set(Scope(n_threads or outer.n_threads, cancel or outer.cancel))
    try:
        yield
    finally:
        _scope.reset(token)


def current_cancel_token() -> CancelToken:
    """The token of the enclosing `thread_scope`, or else one that nobody can cancel."""
    return _scope.get().cancel or CancelToken()


def default_thread_count() -> int:
    """The threads of a fit whose `n_threads` is None.

    That is the count of the enclosing `thread_scope`. Without one it is the usable cores, up to
    the limit from OMP_NUM_THREADS or threadpoolctl, and a worker of joblib or Dask gets its share.
    """
    return _scope.get().n_threads or share_of_cores(usable_cores().n_usable)


def useful_threads(n_threads: int | None, work: float) -> int:
    """How many of the allowed threads are worth starting for this much work."""
    worthwhile = int(work / costs.START_THREAD)
    return min(n_threads or default_thread_count(), worthwhile) if worthwhile > 1 else 1


def run_jobs(
    function: Callable[[Job, Worker], Result], jobs: Sequence[Job], n_threads: int
) -> list[Result]:
    """Call `function` on each job, taking them in order, and return the results in that order.

    Threads without a job help with the loops of those that have one. The first exception, Ctrl-C
    included, stops them all.
    """
    cancel = current_cancel_token()
    cancel.check()
    pool = ThreadPool(n_threads, cancel)
    if n_threads == 1:
        worker = Worker(pool, 0)
        return [function(job, worker) for job in jobs]
    waiting = list(enumerate(jobs))[::-1]
    results: dict[int, Result] = {}
    errors: list[BaseException] = []
    lock = threading.Lock()

    def next_job() -> tuple[int, Job] | None:
        with lock:
            return waiting.pop() if waiting else None

    def work(slot: int, reserved: tuple[int, Job] | None = None) -> None:
        try:
            worker = Worker(pool, slot)
            taken = reserved or next_job()
            while taken:
                results[taken[0]] = function(taken[1], worker)
                taken = next_job()
            if len(results) < len(jobs):
                worker.help_until_shutdown()
        except Cancelled:
            pass  # the calling thread raises the cause below
        except BaseException as error:
            errors.append(error)
        finally:
            pool.shut_down()

    threads = [threading.Thread(target=work, args=[slot]) for slot in range(1, n_threads)]
    try:
        first = next_job()  # for this thread, which has a core and the data in its cache
        _start(threads)
        work(0, first)
    finally:
        pool.shut_down()
        for thread in threads:
            if thread.is_alive():
                thread.join()
    if errors:
        raise errors[0]
    cancel.check()
    return [results[index] for index in range(len(jobs))]


def run_job(function: Callable[[Worker], Result], n_threads: int | None, work: float) -> Result:
    """Call `function` once, with as many of the allowed threads helping as its work is worth."""
    return run_jobs(lambda _, worker: function(worker), [None], useful_threads(n_threads, work))[0]


def _start(threads: Sequence[threading.Thread]) -> None:
    with suppress(RuntimeError):  # out of memory or threads; fewer reach the same results
        for thread in threads:
            thread.start()
    spread(threads)
