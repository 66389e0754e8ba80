"""The thread pool, its work areas, and cancellation."""

from .budget import MemoryBudget
from .pool import Cancelled, CancelToken, ThreadPool, Worker
from .threads import (
    current_cancel_token,
    default_thread_count,
    run_job,
    run_jobs,
    thread_scope,
    useful_threads,
)

__all__ = [
    "CancelToken", "Cancelled", "MemoryBudget", "ThreadPool", "Worker", "current_cancel_token",
    "default_thread_count", "run_job", "run_jobs", "thread_scope", "useful_threads",
]  # fmt: skip
