"""Run a search's tasks through joblib: on threads, unless the caller configured a backend."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from joblib import effective_n_jobs
from joblib.parallel import get_active_backend
from sklearn.utils.parallel import Parallel, delayed
from tqdm import tqdm

from .._solvers.threads import default_thread_count
from ._results import Record
from ._tasks import Task, spread


class Stopped(BaseException):
    """Ends a task whose search is over. `error_score` must not catch it."""


class Monitor(tqdm):
    """The progress bar, and the signal for other threads to stop, which Ctrl-C never reaches."""

    monitor_interval = 0  # tqdm's monitor is a thread that would outlive the search
    is_over = False

    def on_record(self) -> None:
        self._check()
        with self.get_lock():
            self.update()

    def expect(self, n_problems: int) -> None:
        self._check()

    def on_round(self, violation: float, n_active: int) -> None:
        self._check()

    def on_solved(self, violation: float) -> None:
        self._check()

    def _check(self) -> None:
        if self.is_over:
            raise Stopped


def run_tasks(
    tasks: Sequence[Task],
    X: Any,
    y: Any,
    n_jobs: int | None,
    pre_dispatch: int | str,
    verbose: bool,
) -> list[Record]:
    """Every task's records, in no particular order."""
    n_workers = effective_n_jobs(n_jobs)
    # The solver releases the GIL, and starting processes would take longer than many searches.
    backend, _ = get_active_backend(prefer="threads")
    is_local = n_workers == 1 or getattr(backend, "supports_sharedmem", False)

    def run_each(method: Callable[..., Any], tasks: Sequence[Task]) -> Iterator[Any]:
        parallel = Parallel(
            n_workers,
            prefer="threads",
            pre_dispatch=pre_dispatch,
            batch_size=1,
            return_as="generator",
        )
        # X and y stay the caller's own objects, by which Dask finds those it has scattered. The
        # task is no argument, since joblib would keep a large one on a single, mortal worker.
        yield from parallel(delayed(method.__get__(task))(X, y) for task in tasks)

    n_fits = sum(task.setting.n_candidates for task in tasks)
    records: list[Record] = []
    with Monitor(desc="SVMSearchCV", total=n_fits, unit="fit", disable=not verbose) as monitor:
        try:
            if is_local:
                tasks = [replace(task, watcher=monitor) for task in tasks]
            tasks = spread(tasks, n_workers, lambda ahead: list(run_each(Task.fit_ahead, ahead)))
            if is_local and n_workers > 1:
                share = max(1, default_thread_count() // min(n_workers, len(tasks)))
                tasks = [replace(task, n_threads=share) for task in tasks]
            for done in run_each(Task.run, tasks):
                records += done
                monitor.update(0 if is_local else len(done))
        finally:
            monitor.is_over = True
    return records
