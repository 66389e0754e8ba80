"""Tell the user how a fit is going, and how it ended."""

import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

from sklearn.exceptions import ConvergenceWarning
from tqdm.std import TqdmDefaultWriteLock, tqdm

from .._solvers import Failure, Report
from .._solvers.linear import LinearFit

BAR_FORMAT = "{l_bar}{bar}| {whole}/{total_fmt} {unit}s [{elapsed}{postfix}]"

_log: ContextVar[list[Failure] | None] = ContextVar("convergence_log", default=None)


class ProgressBar(tqdm):
    """Counts the problems, with shares of unfinished ones, and shows the latest state."""

    monitor_interval = 0  # tqdm's monitor is a thread that would outlive the fit

    @property
    def format_dict(self) -> dict[str, object]:
        return {**super().format_dict, "whole": int(self.n + 1e-6)}

    def expect(self, n_problems: int) -> None:
        self.total += n_problems
        self.refresh()

    def advance(self, n_problems: float, state: str = "") -> None:
        with self.get_lock():
            if state:
                self.set_postfix_str(state, refresh=False)
            self.update(min(n_problems, self.total - self.n))  # the shares' sum is rounded


# tqdm's default lock includes a process lock, whose creation fixes multiprocessing's start method.
ProgressBar.set_lock(TqdmDefaultWriteLock.th_lock)


def progress_bar(name: str, unit: str, verbose: bool) -> AbstractContextManager[ProgressBar | None]:
    """A bar on standard error, or nothing."""
    if not verbose:
        return nullcontext()
    return ProgressBar(desc=name, total=0, unit=unit, miniters=0, bar_format=BAR_FORMAT)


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
