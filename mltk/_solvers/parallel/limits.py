"""What OMP_NUM_THREADS, threadpoolctl, joblib and Dask leave of the cores for one fit."""

import os
import sys
import threading
from multiprocessing.dummy import Process as PoolThread

import threadpoolctl
from joblib.parallel import get_active_backend

from . import pool


def _may_be_from_dask(setting: str) -> bool:
    """Whether the environment has what a LocalCluster writes there for its workers to inherit."""
    if not (dask := sys.modules.get("dask")) or "distributed" not in sys.modules:
        return False
    configured = dask.config.get("distributed.nanny.pre-spawn-environ", {})
    written = {name: str(value) for name, value in configured.items() if value is not None}
    return setting == written.get("OMP_NUM_THREADS") and written.keys() <= os.environ.keys()


def _limit_in_environment() -> int | None:
    """OMP_NUM_THREADS as the user, or whoever started this process, set it."""
    setting = os.environ.get("OMP_NUM_THREADS", "")
    if _may_be_from_dask(setting):
        import psutil  # Dask requires it

        setting = psutil.Process().environ().get("OMP_NUM_THREADS", "")  # as at the start
    outermost = setting.split(",")[0].strip()
    return int(outermost) or None if outermost.isdecimal() else None


# Like OpenMP and BLAS, mltk reads the variable once, as it loads.
ENVIRONMENT_LIMIT = _limit_in_environment()


class ThreadLimit(threading.local):
    """A thread's own limit, or else the main thread's.

    Other threads never write the shared value, so their overlapping `with` blocks cannot leave a
    wrong one behind.
    """

    shared = ENVIRONMENT_LIMIT or os.cpu_count() or 1
    own: int | None = None

    def get(self) -> int:
        """The limit of the calling thread."""
        return self.own or ThreadLimit.shared

    def set(self, n_threads: int) -> None:
        """Change it."""
        if threading.current_thread() is threading.main_thread():
            ThreadLimit.shared = n_threads
        self.own = None if n_threads == ThreadLimit.shared else n_threads


_limit = ThreadLimit()


class PoolController(threadpoolctl.LibController):
    """Shows mltk's threads to threadpoolctl, under the controls that apply to OpenMP's."""

    user_api = "openmp"
    internal_api = "mltk"
    filename_prefixes = (os.path.basename(pool.__file__).lower(),)
    check_symbols = ("PyInit_pool",)

    def get_num_threads(self) -> int:
        """The current limit."""
        return _limit.get()

    def set_num_threads(self, num_threads: int) -> None:
        """Set the limit."""
        _limit.set(max(1, num_threads))

    def get_version(self) -> None:
        """The pool has no version of its own."""

    def set_additional_attributes(self) -> None:
        """There is nothing else to report."""


threadpoolctl.register(PoolController)


def share_of_cores(n_cores: int) -> int:
    """How many of these cores a fit in the calling thread should take."""
    allowed = min(n_cores, _limit.get())
    depth = get_active_backend()[0].nesting_level or 0  # the joblib loops around this call
    if depth and isinstance(threading.current_thread(), PoolThread):
        # No public interface says which ThreadPool a thread belongs to, so all of them count.
        n_workers = sum(isinstance(each, PoolThread) for each in threading.enumerate())
        allowed, depth = max(1, allowed // n_workers), depth - 1
    # Other workers cannot count their siblings. Those of loky, and those under Dask's nanny, are
    # told their share in the environment.
    if ENVIRONMENT_LIMIT is None and (depth or _is_dask_task()):
        return 1
    return allowed


def _is_dask_task() -> bool:
    if not (get_worker := getattr(sys.modules.get("distributed"), "get_worker", None)):
        return False
    try:
        get_worker()
    except ValueError:
        return False
    return True
