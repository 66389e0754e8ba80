"""`mltk compare`."""

import signal
import threading
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager

from .._solvers import Matrix
from .._solvers.rows import widened
from ..compare import compare_with_libsvm
from ..io import Rows
from ._console import BAR_DELAY, progress
from ._inputs import kernel_values, read_new
from ._training import Training

DISAGREED = 3


def run(args: Namespace) -> int:
    """Print the comparison."""
    training = Training(args)
    X, X_test = _aligned(args, training) if args.test else (training.X, None)
    with _clock(args), _killed_by_interrupt(args):
        comparison = compare_with_libsvm(training.estimator(), X, training.task.y, X_test)
    print(comparison)
    return 0 if comparison.agree else DISAGREED


def _aligned(args: Namespace, training: Training) -> tuple[Matrix, Matrix]:
    """The training and test rows, with the columns that an estimator expects."""
    X, table = training.X, training.table
    rows = read_new(args, args.test, table.encoder.schema if table else None)
    if not isinstance(rows, Rows):
        return X, rows.X
    if (serials := training.serials) is not None:
        return X, kernel_values(rows, serials.max()).take(serials, axis=1)
    width = max(X.shape[1], rows.X.shape[1])
    return widened(X, width), widened(rows.X, width)


@contextmanager
def _clock(args: Namespace) -> Iterator[None]:
    """Show the time passing. LIBSVM reports no progress."""
    done = threading.Event()

    def tick() -> None:
        with progress(args, "comparing", bar_format="{desc}: {elapsed}", miniters=0) as bar:
            while not done.wait(BAR_DELAY):
                bar.update(0)

    thread = threading.Thread(target=tick)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


@contextmanager
def _killed_by_interrupt(args: Namespace) -> Iterator[None]:
    """Let Ctrl-C kill the process, since LIBSVM ignores it until its fit ends."""
    is_ours = (
        args.owns_process
        and threading.current_thread() is threading.main_thread()
        and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    )
    if is_ours:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        yield
    finally:
        if is_ours:
            signal.signal(signal.SIGINT, signal.default_int_handler)
