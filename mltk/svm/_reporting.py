"""Tell the user how a fit is going, and how it ended."""

import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

from sklearn.exceptions import ConvergenceWarning
from tqdm.std import TqdmDefaultWriteLock, tqdm

from .._solvers import Failure, LinearFit, Report

_log: ContextVar[list[Failure] | None] = ContextVar("convergence_log", default=None)


class ProgressBar(tqdm):
    """Counts the problems solved, and shows the state of the one that reported last."""

    monitor_interval = 0  # tqdm's monitor is a thread that would outlive the fit

    def expect(self, n_problems: int) -> None:
        self.total += n_problems
        self.refresh()

    def on_round(self, violation: float, n_active: int) -> None:
        with self.get_lock():
            self.set_postfix_str(f"violation={violation:.2g}, active={n_active}", refresh=False)
            self.update(0)

    def on_iteration(self, gap: float) -> None:
        with self.get_lock():
            self.set_postfix_str(f"duality gap={gap:.2g}", refresh=False)
            self.update(0)

    def on_solved(self) -> None:
        with self.get_lock():
            self.update()


# tqdm's default lock includes a process lock, whose creation fixes multiprocessing's start method.
ProgressBar.set_lock(TqdmDefaultWriteLock.th_lock)


def progress_bar(name: str, unit: str, verbose: bool) -> AbstractContextManager[ProgressBar | None]:
    """A bar on standard error, or nothing."""
    return ProgressBar(desc=name, total=0, unit=unit, miniters=0) if verbose else nullcontext()


@contextmanager
def convergence_log() -> Iterator[list[Failure]]:
    """Collect the failures of this thread's fits in a list, in place of their warnings.

    A warning filter would do the same for every thread of the process.
    """
    failures: list[Failure] = []
    token = _log.set(failures)
    try:
        yield failures
    finally:
        _log.reset(token)


def warn_if_uncertified(report: Report | LinearFit) -> None:
    """One warning for all the problems that ended without a certificate."""
    if not (failure := report.failure):
        return
    if (log := _log.get()) is None:
        warnings.warn(failure.message, ConvergenceWarning, stacklevel=4)
    else:
        log.append(failure)
