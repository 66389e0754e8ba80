"""Look after the threads of a search that runs in the caller's process."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

from sklearn import config_context
from threadpoolctl import ThreadpoolController
from tqdm import tqdm


class Stopped(BaseException):
    """Ends a task whose search is over. `error_score` must not catch it."""


class Monitor(tqdm):
    """The progress bar, and the signal for other threads to stop, which Ctrl-C never reaches."""

    monitor_interval = 0  # tqdm's monitor is a thread that would outlive the search

    def __init__(self, **options: Any) -> None:
        self._is_over, self._n_running, self._change = False, 0, threading.Condition()
        super().__init__(**options)

    def call(self, job: Callable[[], Any], config: Mapping[str, Any]) -> Any:
        """Run a job under this configuration of scikit-learn, which is kept per thread."""
        with self._change:
            self._check()
            self._n_running += 1
        try:
            with config_context(**config):
                return job()
        finally:
            with self._change:
                self._n_running -= 1
                self._change.notify_all()

    def stop_all(self) -> None:
        """Stop the jobs and wait for them. joblib would leave them running after an error."""
        with self._change:
            self._is_over = True
            self._change.wait_for(lambda: not self._n_running)

    def on_record(self) -> None:
        self._check()
        with self._change:
            self.update()

    def expect(self, n_problems: int) -> None:
        self._check()

    def on_round(self, violation: float, n_active: int) -> None:
        self._check()

    def on_solved(self) -> None:
        self._check()

    def _check(self) -> None:
        if self._is_over:
            raise Stopped


_blas_owner = threading.Lock()


@contextmanager
def blas_threads(most: int) -> Iterator[None]:
    """Limit BLAS, as joblib does in worker processes: its idle threads spin against the solver's.

    The limit is process-wide, so of searches that overlap, only the first sets and restores it.
    """
    with ExitStack() as stack:
        if _blas_owner.acquire(blocking=False):
            stack.callback(_blas_owner.release)
            blas = ThreadpoolController().select(user_api="blas")
            allowed = [library["num_threads"] or most for library in blas.info()]
            stack.enter_context(blas.limit(limits=min([most, *allowed])))
        yield
