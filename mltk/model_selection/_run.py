"""Run a search as tasks: on threads, unless the caller has configured a joblib backend.

The results do not depend on how the work is cut into tasks, or on where they run.
"""

import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent import futures
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import joblib
from joblib.parallel import get_active_backend
from sklearn import config_context, get_config

from .._solvers.parallel import Cancelled, CancelToken, default_thread_count, thread_scope
from ._progress import SearchProgress
from ._report import Record
from ._task import SplitTask

MOST_LOSSES = 3  # If a cluster loses the data more often, the jobs are probably killing workers.


@dataclass(eq=False)  # joblib's Dask backend hashes a job, and hangs if it cannot
class Job:
    """Work on X and y that ends at a deadline, in any thread or process.

    The job carries scikit-learn's configuration itself. scikit-learn's `delayed` would also reset
    the warning filters, which a worker's threads share.
    """

    work: Callable[[Any, Any], Iterator[Any]]
    deadline: float | None  # as in `time.time`, the only clock that other machines share
    needs_score: bool = False  # whether to ignore the deadline until a candidate has a score
    config: dict[str, Any] = field(default_factory=get_config)

    def __call__(self, X: Any, y: Any) -> list[Any]:
        with config_context(**self.config):
            return list(self.results(X, y, CancelToken()))

    def results(self, X: Any, y: Any, cancel: CancelToken) -> Iterator[Any]:
        """Yield the work's results. If the deadline cuts the work short, the last one is None."""
        results = self.work(X, y)
        if self.deadline is None:
            yield from results
            return
        for record in results if self.needs_score else ():
            yield record
            if not record.errors:
                break
        timer = threading.Timer(min(self.deadline - time.time(), 1e6), cancel.cancel)
        timer.start()
        try:
            while time.time() < self.deadline:
                with thread_scope(None, cancel):  # the token also stops a fit in progress
                    result = next(results, None)
                if result is None:
                    return
                yield result
        except Cancelled:
            pass
        finally:
            timer.cancel()
        yield None


class Runner:
    """Runs tasks on one data set. `is_late` tells whether `max_time` has cut any of them short."""

    def __init__(self, X: Any, y: Any, search: Any, progress: SearchProgress) -> None:
        self.X, self.y, self.pre_dispatch, self.progress = X, y, search.pre_dispatch, progress
        is_timed = search.max_time is not None and math.isfinite(search.max_time)
        self.deadline = time.time() + search.max_time if is_timed else None
        self.is_late = self._has_run = False
        self.n_workers = joblib.effective_n_jobs(search.n_jobs)
        # The solver releases the GIL, and starting processes takes longer than many searches.
        self.backend, _ = get_active_backend(prefer="threads")
        shares_memory = getattr(self.backend, "supports_sharedmem", False)
        self.is_remote = self.n_workers > 1 and not shares_memory

    def run(self, tasks: Sequence[SplitTask]) -> list[Record]:
        """The records of all the tasks, as far as there is time."""
        # The last tasks are cut up so that the workers finish together. The others stay whole,
        # so that only the running tasks hold their preprocessed rows.
        whole, last = tasks[: -self.n_workers], tasks[-self.n_workers :]
        most = 2 * self.n_workers - 1
        if most > 1 and any(len(task.paths) > 1 for task in last):
            last = [piece for task in self.with_steps(last) for piece in task.pieces(most)]
        jobs = [Job(task.run, self.deadline) for task in (*whole, *last)]
        jobs[0].needs_score, self._has_run = not self._has_run, True
        records = [record for results in self._results(jobs) for record in results]
        self.is_late = not all(records)
        return list(filter(None, records))

    def with_steps(self, tasks: Sequence[SplitTask]) -> list[SplitTask]:
        """The tasks, each with its pipeline's earlier steps fitted."""
        tasks = list(tasks)
        due = [k for k, task in enumerate(tasks) if task.group.last_name and not task.steps]
        jobs = [Job(partial(tasks[k].fit_steps, self.is_remote), self.deadline) for k in due]
        for k, results in zip(due, self._results(jobs), strict=True):
            tasks[k] = replace(tasks[k], steps=next(iter(results), None))
        return tasks

    def _results(self, jobs: Sequence[Job]) -> list[list[Any]]:
        """What each job yields."""
        if self.n_workers == 1 or not jobs:
            results = (job.results(self.X, self.y, CancelToken()) for job in jobs)
            return [list(map(self._count, each)) for each in results]
        return self._on_backend(jobs) if self.is_remote else self._on_threads(jobs)

    def _count(self, result: Any) -> Any:
        if isinstance(result, Record):
            self.progress.count(result)
        return result

    def _on_threads(self, jobs: Sequence[Job]) -> list[list[Any]]:
        """Joblib's threads would keep running after an error or Ctrl-C, so these are our own."""
        n_workers, tokens = min(self.n_workers, len(jobs)), [CancelToken() for _ in jobs]
        n_cores, finished, stop = default_thread_count(), list[Job](), CancelToken()

        def call(job: Job, cancel: CancelToken) -> list[Any]:
            results, steps = list[Any](), job.results(self.X, self.y, cancel)
            # These settings are per thread. A step's own n_jobs would oversubscribe the cores.
            with config_context(**job.config), joblib.parallel_config(backend="sequential"):
                while True:
                    stop.check()
                    n_busy = min(n_workers, len(jobs) - len(finished))  # idle workers' cores too
                    with thread_scope(max(1, n_cores // n_busy), cancel):
                        result = next(steps, job)
                    if result is job:
                        finished.append(job)
                        return results
                    results.append(self._count(result))

        pool = futures.ThreadPoolExecutor(n_workers)
        try:
            started = [pool.submit(call, *each) for each in zip(jobs, tokens, strict=True)]
            pending = set(started)
            while pending:  # on Windows, Ctrl-C does not interrupt a wait without a timeout
                done, pending = futures.wait(pending, 0.1, futures.FIRST_EXCEPTION)
                for future in done:
                    future.result()
            return [future.result() for future in started]
        finally:
            for token in (stop, *tokens):
                token.cancel()
            pool.shutdown(cancel_futures=True)

    def _on_backend(self, jobs: Sequence[Job]) -> list[list[Any]]:
        """Run in other processes, and recover if a Dask worker dies with the only copy of X."""
        options = {"n_jobs": self.n_workers, "pre_dispatch": self.pre_dispatch, "batch_size": 1}
        if self.backend.supports_return_generator:  # so that the progress bar moves
            options["return_as"] = "generator"
        done: list[list[Any]] = []
        for _ in range(MOST_LOSSES + 1):
            # Dask finds scattered data by identity, so X and y are the caller's own objects. A job
            # is not an argument, since joblib would store a large one on a single worker.
            calls = [joblib.delayed(job)(self.X, self.y) for job in jobs[len(done) :]]
            try:
                for results in joblib.Parallel(**options)(calls):
                    done.append(list(map(self._count, results)))
                return done
            except futures.CancelledError as error:
                self._scatter_again(error)
        raise RuntimeError(
            f"The cluster lost the search's data {MOST_LOSSES + 1} times, as its workers died. "
            "They may be running out of memory: see their logs, or lower cache_size."
        )

    def _scatter_again(self, error: BaseException) -> None:
        """Scattering once is not enough: by default, Dask drops the copies on idle workers."""
        known = getattr(self.backend, "data_futures", {})
        if id(self.X) not in known:
            raise RuntimeError(
                "The cluster cancelled the search, as it does when the only worker that holds "
                "the data dies. To survive that, pass the very objects that go to fit to "
                "joblib.parallel_config(backend='dask', scatter=[X, y])."
            ) from error
        data = [each for each in (self.X, self.y) if id(each) in known]
        scattered = self.backend.client.scatter(data, broadcast=True, hash=False)
        known.update(zip(map(id, data), scattered, strict=True))
