"""`mltk compare`."""

import signal
import threading
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager

from sklearn.base import is_classifier

from .._solvers.arrays import Matrix
from ..compare import compare_with_libsvm
from ..svm._data import widened
from ._console import PATIENCE, progress
from ._fitting import estimator_for, fit_matrix
from ._inputs import kernel_values, read_rows, read_training, serials_of

DISAGREED = 3


def run(args: Namespace) -> int:
    """Print the comparison."""
    X, y = read_training(args)
    estimator = estimator_for(args, X, y)
    X, X_test = _aligned(args, X) if args.test else (X, None)
    with _clock(args), _killed_by_interrupt():
        y = y.astype(int) if is_classifier(estimator) else y
        comparison = compare_with_libsvm(estimator, fit_matrix(estimator, X), y, X_test)
    print(comparison)
    return 0 if comparison.agree else DISAGREED


def _aligned(args: Namespace, X: Matrix) -> tuple[Matrix, Matrix]:
    """The training and test rows, with the columns that an estimator expects."""
    rows = read_rows(args, args.test)
    if args.kernel == "precomputed":
        return X, kernel_values(rows, X.shape[1] - 1).take(serials_of(X), axis=1)
    width = max(X.shape[1], rows.X.shape[1])
    return widened(X, width), widened(rows.X, width)


@contextmanager
def _clock(args: Namespace) -> Iterator[None]:
    """Show the time passing. LIBSVM reports no progress."""
    done = threading.Event()

    def tick() -> None:
        with progress(args, "comparing", bar_format="{desc}: {elapsed}", miniters=0) as bar:
            while not done.wait(PATIENCE):
                bar.update(0)

    thread = threading.Thread(target=tick)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


@contextmanager
def _killed_by_interrupt() -> Iterator[None]:
    """LIBSVM would not notice Ctrl-C until it is done, and there is no file here to tidy up."""
    is_ours = (
        threading.current_thread() is threading.main_thread()
        and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    )
    if is_ours:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        yield
    finally:
        if is_ours:
            signal.signal(signal.SIGINT, signal.default_int_handler)
