"""Run jobs on a team of threads that lives no longer than the call."""

import os
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import TypeVar

import joblib

from .team import Dismissed, Team, Worker

Job = TypeVar("Job")
Result = TypeVar("Result")

# Starting a thread costs about as much as this many multiply-adds.
WORK_PER_THREAD = 4_000_000

_container_cores = cache(joblib.cpu_count)  # reads the container's quota from files


def default_thread_count() -> int:
    """The cores that this process may use. joblib's workers set OMP_NUM_THREADS to their share."""
    cores: int = _container_cores()
    if hasattr(os, "sched_getaffinity"):
        cores = min(cores, len(os.sched_getaffinity(0)))
    limit = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    return min(cores, int(limit)) if limit.isdecimal() and int(limit) > 0 else cores


def team_size(n_threads: int | None, multiply_adds: float) -> int:
    """How many of the allowed threads are worth starting for this much work."""
    return max(1, min(n_threads or default_thread_count(), int(multiply_adds / WORK_PER_THREAD)))


def run_jobs(
    function: Callable[[Job, Worker], Result],
    jobs: Sequence[Job],
    n_threads: int,
    max_at_once: int | None = None,
) -> list[Result]:
    """Call `function` on each job, taking them in order, and return the results in that order.

    Threads without a job help with the loops of those that have one. The first exception, Ctrl-C
    included, stops them all.
    """
    team = Team(n_threads)
    waiting = list(enumerate(jobs))[::-1]
    results: dict[int, Result] = {}
    errors: list[BaseException] = []
    lock = threading.Lock()

    def next_job() -> tuple[int, Job] | None:
        with lock:
            return waiting.pop() if waiting else None

    def work(seat: int) -> None:
        try:
            worker = Worker(team, seat)
            while seat < (max_at_once or n_threads) and (taken := next_job()):
                results[taken[0]] = function(taken[1], worker)
            if len(results) < len(jobs):
                worker.help_until_dismissed()
        except Dismissed:
            pass
        except BaseException as error:
            errors.append(error)
        finally:
            team.dismiss()

    threads = [threading.Thread(target=work, args=[seat]) for seat in range(1, n_threads)]
    try:
        with suppress(RuntimeError):  # out of memory or threads; fewer reach the same results
            for thread in threads:
                thread.start()
        work(0)
    finally:
        team.dismiss()
        for thread in threads:
            if thread.is_alive():
                thread.join()
    if errors:
        raise errors[0]
    return [results[index] for index in range(len(jobs))]
