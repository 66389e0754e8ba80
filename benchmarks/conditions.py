"""Time mltk under the conditions that the race leaves out. Run nothing else meanwhile.

small        fits on scikit-learn's bundled data, and predicting one row, against scikit-learn
probability  probability=True against a plain fit
threads      one thread against the default, on a quiet machine and with one core kept busy
scaling      time and memory for ten times the rows, up to a million
levels       each instruction set that this processor has
peak         the kernel's loops on one thread, against the matrix product of BLAS
"""

import argparse
import multiprocessing
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import sklearn.svm
from contestants import peak_megabytes
from sklearn import datasets
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits
from workloads import KNOWN, WORKLOADS, available

import mltk.svm
from mltk._solvers.kernels import FOR_VALUES, KernelFunction, choose
from mltk._solvers.parallel.pool import ThreadPool, Worker
from mltk._solvers.simd import dispatch

# Beside the two per feature: adding the norms, 2^t by its polynomial, and the weighted sum.
OPERATIONS_PER_ENTRY = {np.float32: 17, np.float64: 29}


def best_times(calls: list[Callable[[], Any]], repeat: int = 3) -> np.ndarray:
    """Each call's best time. They take turns, so that a slow spell of the machine hits them all."""
    seconds = np.empty((repeat, len(calls)))
    for index in np.ndindex(seconds.shape):
        start = time.perf_counter()
        calls[index[1]]()
        seconds[index] = time.perf_counter() - start
    return seconds.min(axis=0)


def fits(folder: Path, names: list[str]) -> Iterator[tuple[str, Callable[..., Any]]]:
    """Each workload, with a function that fits it with further parameters."""
    for name in available(names, folder):
        workload = KNOWN[name]
        X, y, *_ = workload.load(folder)
        estimator = partial(getattr(mltk.svm, workload.estimator), **workload.params)
        yield name, lambda X=X, y=y, estimator=estimator, **more: estimator(**more).fit(X, y)


def row(*cells: str | float) -> None:
    texts = [cell if isinstance(cell, str) else f"{cell:.3g}" for cell in cells]
    print(f"{texts[0]:26}" + "".join(f"{text:>13}" for text in texts[1:]), flush=True)


def small(_: Path) -> None:
    row("", "mltk, ms", "sklearn, ms", "speed-up")
    for name in ("iris", "breast_cancer", "digits"):
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
        X, models = scale(X), [mltk.svm.SVC(), sklearn.svm.SVC()]
        for label, calls in (
            ("fit", [partial(model.fit, X, y) for model in models]),
            ("one row", [partial(model.predict, X[:1]) for model in models]),
        ):
            ours, theirs = 1e3 * best_times(calls, repeat=30)
            row(f"{name}, {label}", ours, theirs, theirs / ours)


def probability(folder: Path) -> None:
    row("", "plain, s", "with, s", "ratio")
    names = [name for name, each in WORKLOADS.items() if each.estimator.endswith("SVC")]
    for name, fit in fits(folder, names):
        plain, full = best_times([fit, partial(fit, probability=True, random_state=0)])
        row(name, plain, full, full / plain)


def spin() -> None:
    while True:
        pass


@contextmanager
def one_core_busy() -> Iterator[None]:
    process = multiprocessing.Process(target=spin, daemon=True)
    process.start()
    try:
        yield
    finally:
        process.kill()
        process.join()


def threads(folder: Path) -> None:
    row("", "one, s", "default, s", "speed-up", "when busy")
    for name, fit in fits(folder, list(KNOWN)):
        calls, is_short = [partial(fit, n_threads=1), fit], name in WORKLOADS
        one, default = best_times(calls, repeat=5 if is_short else 3)
        with one_core_busy():
            busy_one, busy_default = best_times(calls, repeat=5 if is_short else 1)
        row(name, one, default, one / default, busy_one / busy_default)


def gaussians(n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(n_rows, 10)), rng.integers(2, size=n_rows)
    X[:, 0] += 4.5 * y
    return X, y


def late_flights(path: Path, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    with np.load(path) as arrays:
        rows = np.random.default_rng(0).permutation(len(arrays["delay"]))[:n_rows]
        return scale(arrays["numbers"][rows].astype(float)), arrays["delay"][rows] > 15


def measure_growth(label: str, make_data: Callable[[int], Any], n_rows: int) -> None:
    """Print one fit's figures. It needs a new process, or the peak would be an earlier fit's."""
    X, y = make_data(n_rows)
    model, before = mltk.svm.SVC(), peak_megabytes()
    [seconds] = best_times([partial(model.fit, X, y)], repeat=1 if n_rows > 1e5 else 3)
    n_vectors, after = len(model.support_), peak_megabytes()
    cost, memory = 1e9 * seconds / (n_rows * n_vectors), (f"{after:.0f}", f"{after - before:.0f}")
    row(f"{label}, {n_rows:,}", seconds, str(n_vectors), cost, *memory, model.kkt_violation_[0])


def scaling(folder: Path) -> None:
    row("rows", "seconds", "vectors", "ns per r x v", "peak MB", "added MB", "violation")
    jobs = [("generated", gaussians, n) for n in (10_000, 100_000, 1_000_000)]
    if (path := folder / "flights.npz").exists():
        jobs += [("flights", partial(late_flights, path), n) for n in (32_735, 327_346)]
    else:
        print(f"Skipping flights: there is no {path}.")
    for job in jobs:
        with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
            pool.submit(measure_growth, *job).result()


def levels(folder: Path) -> None:
    names = [level for level in dispatch.available_levels() if level != "wide"]
    row("seconds", *names)
    before = dispatch.current_level()

    def fit_at(level: str, fit: Callable[[], Any]) -> None:
        dispatch.use_level(level)
        fit()

    for name, fit in fits(folder, list(WORKLOADS)):
        row(name, *best_times([partial(fit_at, level, fit) for level in names]))
    dispatch.use_level(before)


def peak(_: Path) -> None:
    row("RBF times a vector", "ns an entry", "GFLOP/s", "BLAS", "share")
    rng, n, worker = np.random.default_rng(0), 2048, Worker(ThreadPool(1), 0)
    rows, weights = np.arange(n), rng.normal(size=(1, n))
    for dtype, operations in OPERATIONS_PER_ENTRY.items():
        A, B = rng.normal(size=(2, n, n)).astype(dtype)
        for n_features in (10, 100, 784):
            X = rng.normal(size=(n, n_features))
            function = KernelFunction("rbf", gamma=1 / n_features)
            kernel = choose(function, X, FOR_VALUES).build(X)  # this usage rules out 16-bit tiles
            kernel.tiler.targets.keep_rounded()
            ours = partial(kernel.matmul, worker, rows, rows, weights, dtype is np.float64)
            with threadpool_limits(1):
                seconds, blas_seconds = best_times([ours, partial(np.matmul, A, B)], repeat=7)
            rate = (2 * n_features + operations) * n**2 / seconds / 1e9
            blas = 2 * n**3 / blas_seconds / 1e9
            label = f"{dtype.__name__}, {n_features} features"
            row(label, 1e9 * seconds / n**2, rate, blas, f"{rate / blas:.0%}")


CONDITIONS = {each.__name__: each for each in (small, probability, threads, scaling, levels, peak)}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="the folder with the data files")
    parser.add_argument("conditions", nargs="*", default=list(CONDITIONS), help="by default, all")
    args = parser.parse_args()
    if unknown := set(args.conditions) - set(CONDITIONS):
        parser.error(f"unknown: {', '.join(sorted(unknown))}; known: {', '.join(CONDITIONS)}")
    for name in args.conditions:
        print(f"\n{name}")
        CONDITIONS[name](args.data)


if __name__ == "__main__":
    main()
