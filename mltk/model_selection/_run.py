"""Run a search as tasks: on threads, unless the caller has configured a joblib backend.

The results do not depend on how the work is cut into tasks, or on where they run.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent import futures
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, Self, TypeAlias

import joblib
from joblib.parallel import get_active_backend
from sklearn import config_context, get_config

from .._solvers import CancelToken, WarmStart, default_thread_count, thread_scope
from ..svm import ProgressBar
from ._data import FoldData, Split
from ._fit import FoldFitter
from ._pipelines import Preprocessing
from ._plan import CandidateGroup, CPath
from ._report import Record
from ._score import Scoring

Job: TypeAlias = Callable[[Any, Any], Iterator[Any]]  # takes X and y, and yields its results
MOST_LOSSES = 3  # of the data on a cluster. Beyond that, the jobs probably kill the workers.


@dataclass(frozen=True)
class SplitTask:
    """Some paths of one group of candidates, on one split.

    Attributes
    ----------
    starts
        By candidate, a solution on this split to start from. A task that has this mapping, even
        an empty one, also returns each fit's solution in its record.
    is_past_peak
        Given the records of a path so far, whether to leave out the rest.
    """

    group: CandidateGroup
    split: Split
    paths: Sequence[CPath]
    scoring: Scoring
    preprocessing: Preprocessing | str | None = None  # if already fitted; a traceback on failure
    is_remote: bool = False
    starts: Mapping[int, WarmStart] | None = None
    is_past_peak: Callable[[Sequence[Record]], bool] | None = None

    def run(self, X: Any, y: Any) -> Iterator[Record]:
        """Fit and score every candidate."""
        data = FoldData(X, y, self.split, self.group)
        fitted = self.preprocessing or self._preprocess(data)
        if isinstance(fitted, str):
            for index in (index for path in self.paths for index in path.candidates):
                yield Record(index, self.split.number, fit_error=fitted)
            return
        data.preprocessing = fitted
        fitter = FoldFitter(data, self.scoring)
        for path in self.paths:
            records = []
            for record in fitter.records(path, self.starts):
                record.fit_time += fitted.seconds / self.group.n_candidates if fitted else 0
                records.append(record)
                yield record
                if self.is_past_peak and self.is_past_peak(records):
                    break

    def preprocess(self, X: Any, y: Any) -> Iterator[Preprocessing | str | None]:
        """Fit only the preprocessing, for all the pieces of this task."""
        data = FoldData(X, y, self.split, self.group)
        fitted = self._preprocess(data)
        if self.is_remote and isinstance(fitted, Preprocessing):
            fitted = data.without_rows(fitted)
        yield fitted

    def pieces(self, most: int) -> list[Self]:
        """Cut the task up. Paths on one kernel stay together, if there are enough kernels."""
        batches = [list(paths) for _, paths in groupby(self.paths, lambda path: path.kernel)]
        if len(batches) < most:
            batches = [[path] for path in self.paths]
        return [
            replace(self, paths=[path for batch in batches[first::most] for path in batch])
            for first in range(min(most, len(batches)))
        ]

    def _preprocess(self, data: FoldData) -> Preprocessing | str | None:
        try:
            return data.fit_preprocessing() if self.group.last_name else None
        except Exception as error:
            return self.scoring.failure(error)


class Runner:
    """Runs tasks on one data set, and counts their fits on a progress bar."""

    def __init__(
        self, X: Any, y: Any, n_jobs: int | None, pre_dispatch: int | str, bar: ProgressBar | None
    ) -> None:
        self.X, self.y, self.pre_dispatch, self.bar = X, y, pre_dispatch, bar
        self.n_workers = joblib.effective_n_jobs(n_jobs)
        # The solver releases the GIL, and starting processes takes longer than many searches.
        self.backend, _ = get_active_backend(prefer="threads")
        shares_memory = getattr(self.backend, "supports_sharedmem", False)
        self.is_remote = self.n_workers > 1 and not shares_memory

    def run(self, tasks: Sequence[SplitTask]) -> list[Record]:
        """The records of all the tasks."""
        n_fits = sum(len(path.candidates) for task in tasks for path in task.paths)
        if self.bar is not None:
            self.bar.expect(n_fits)
        # The last tasks are cut up so that the workers finish together. The others stay whole,
        # since each piece computes its own distances.
        whole, last = tasks[: -self.n_workers], tasks[-self.n_workers :]
        most = 2 * self.n_workers - 1
        if most > 1 and any(len(task.paths) > 1 for task in last):
            last = [piece for task in self.preprocessed(last) for piece in task.pieces(most)]
        records = self._results([task.run for task in (*whole, *last)])
        if self.bar is not None:
            self.bar.expect(len(records) - n_fits)  # paths may have ended early
        return records

    def preprocessed(self, tasks: Sequence[SplitTask]) -> list[SplitTask]:
        """The tasks, each with its preprocessing fitted."""
        tasks = list(tasks)
        due = [k for k, task in enumerate(tasks) if task.group.last_name and not task.preprocessing]
        jobs = [replace(tasks[k], is_remote=self.is_remote).preprocess for k in due]
        for k, fitted in zip(due, self._results(jobs), strict=True):
            tasks[k] = replace(tasks[k], preprocessing=fitted)
        return tasks

    def _results(self, jobs: Sequence[Job]) -> list[Any]:
        """All that the jobs yield, in order."""
        if self.n_workers == 1 or not jobs:
            return [self._count(result) for job in jobs for result in job(self.X, self.y)]
        done = self._on_backend(jobs) if self.is_remote else self._on_threads(jobs)
        return [result for results in done for result in results]

    def _count(self, result: Any) -> Any:
        if self.bar is not None and isinstance(result, Record):
            self.bar.on_solved()
        return result

    def _on_threads(self, jobs: Sequence[Job]) -> list[list[Any]]:
        """Joblib's threads would keep running after an error or Ctrl-C, so these are our own."""
        n_workers, config, cancel = min(self.n_workers, len(jobs)), get_config(), CancelToken()
        n_cores, finished = default_thread_count(), list[Job]()

        def call(job: Job) -> list[Any]:
            results, steps = list[Any](), job(self.X, self.y)
            # All three settings are per thread. A step's own n_jobs would oversubscribe the cores.
            with config_context(**config), joblib.parallel_config(backend="sequential"):
                while True:
                    cancel.check()
                    n_busy = min(n_workers, len(jobs) - len(finished))  # idle workers' cores too
                    with thread_scope(max(1, n_cores // n_busy), cancel):
                        result = next(steps, job)
                    if result is job:
                        finished.append(job)
                        return results
                    results.append(self._count(result))

        pool = futures.ThreadPoolExecutor(n_workers)
        try:
            started = [pool.submit(call, job) for job in jobs]
            pending = set(started)
            while pending:  # on Windows, Ctrl-C does not interrupt a wait without a timeout
                done, pending = futures.wait(pending, 0.1, futures.FIRST_EXCEPTION)
                for future in done:
                    future.result()
            return [future.result() for future in started]
        finally:
            cancel.cancel()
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
            calls = [RemoteJob(job, get_config()) for job in jobs[len(done) :]]
            parallel = joblib.Parallel(**options)
            try:
                for results in parallel(joblib.delayed(call)(self.X, self.y) for call in calls):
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


@dataclass(eq=False)  # joblib's Dask backend hashes it, and hangs if it cannot
class RemoteJob:
    """A job with scikit-learn's configuration.

    scikit-learn's own `delayed` also resets the warning filters, which a worker's threads share.
    """

    job: Job
    config: dict[str, Any]

    def __call__(self, X: Any, y: Any) -> list[Any]:
        with config_context(**self.config):
            return list(self.job(X, y))
