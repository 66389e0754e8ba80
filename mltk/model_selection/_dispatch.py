"""Run a search's tasks through joblib: on threads, unless the caller configured a backend."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

import joblib
from joblib.parallel import get_active_backend
from sklearn import get_config

from .._solvers.parallel.threads import default_thread_count
from ._cluster import run_on_workers
from ._results import Record
from ._tasks import Job, Task, spread
from ._threads import Monitor, blas_threads


def run_tasks(
    tasks: Sequence[Task],
    X: Any,
    y: Any,
    n_jobs: int | None,
    pre_dispatch: int | str,
    verbose: bool,
) -> list[Record]:
    """Every task's records, in no particular order."""
    n_workers = joblib.effective_n_jobs(n_jobs)
    # The solver releases the GIL, and starting processes would take longer than many searches.
    backend, _ = get_active_backend(prefer="threads")
    options = {"n_jobs": n_workers, "pre_dispatch": pre_dispatch, "batch_size": 1}
    n_fits = sum(task.setting.n_candidates for task in tasks)
    with Monitor(desc="SVMSearchCV", total=n_fits, unit="fit", disable=not verbose) as monitor:
        if n_workers == 1 or getattr(backend, "supports_sharedmem", False):
            return _run_here(tasks, X, y, options, monitor)
        if backend.supports_return_generator:  # for the sake of the progress bar
            options["return_as"] = "generator"
        return _run_elsewhere(tasks, X, y, options, monitor)


def _run_here(
    tasks: Sequence[Task], X: Any, y: Any, options: dict[str, Any], monitor: Monitor
) -> list[Record]:
    n_workers, config = options["n_jobs"], get_config()

    def run_each(jobs: Sequence[Job]) -> list[Any]:
        # scikit-learn's Parallel would reset the warning filters, which threads share.
        call = joblib.delayed(monitor.call)
        parallel = joblib.Parallel(prefer="threads", **options)
        return list(parallel(call(partial(job, X, y), config) for job in jobs))

    def share_among(n_tasks: int) -> int:
        return max(1, default_thread_count() // min(n_workers, n_tasks))

    tasks = [replace(task, watcher=monitor) for task in tasks]
    with blas_threads(share_among(n_workers)) if n_workers > 1 else nullcontext():
        try:
            tasks = spread(tasks, n_workers, run_each)
            if n_workers > 1:
                tasks = [replace(task, n_threads=share_among(len(tasks))) for task in tasks]
            return [record for done in run_each([task.run for task in tasks]) for record in done]
        finally:
            monitor.stop_all()


def _run_elsewhere(
    tasks: Sequence[Task], X: Any, y: Any, options: dict[str, Any], monitor: Monitor
) -> list[Record]:
    run_each = partial(run_on_workers, X=X, y=y, options=options)
    records: list[Record] = []
    tasks = spread(tasks, options["n_jobs"], run_each)
    for done in run_each([task.run for task in tasks]):
        records += done
        monitor.update(len(done))
    return records
