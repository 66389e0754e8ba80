"""Time the jobs that are unlike the race's, against scikit-learn. Run nothing else meanwhile.

They are tiny, very wide, of very many classes, predicted row by row, or badly conditioned. Both
libraries run at their defaults, each in a process of its own. scikit-learn does not finish the
corners of a grid, so their yardstick is 30 Cholesky factorisations of the kernel matrix.
"""

import argparse
import importlib
import multiprocessing
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np
import scipy.linalg
import scipy.sparse as sp
from contestants import peak_megabytes
from scipy.stats import gmean
from sklearn import datasets
from sklearn.metrics.pairwise import laplacian_kernel, rbf_kernel
from sklearn.preprocessing import scale
from workloads import standardised_table

CAP = 40.0  # seconds; a longer or uncertified job counts as this long
REPEAT_SECONDS = 2.0
FACTORISATIONS = 30

Data = tuple[Any, np.ndarray]


def classes(count: int, size: int, width: int) -> Data:
    rng, y = np.random.default_rng(0), np.arange(count).repeat(size)
    return rng.normal(size=(count, width))[y] + 0.5 * rng.normal(size=(len(y), width)), y


def noisy(n_rows: int, width: int) -> Data:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, width))
    return X, X[:, 0] + rng.normal(size=n_rows) > 0


def bundled(name: str, n_rows: int | None = None) -> Data:
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    return scale(X)[:n_rows], y[:n_rows]


def hashed() -> Data:
    X = sp.random_array((2000, 2**20), density=2e-5, format="csr", rng=0)
    X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
    return X, np.arange(2000) % 2


def gram(n_rows: int, dtype: type) -> Data:
    Z = np.random.default_rng(0).normal(size=(n_rows, 20))
    return (Z @ Z.T).astype(dtype), Z[:, 0] > 0


@dataclass(frozen=True)
class Job:
    data: Callable[[], Data] | tuple[str, int]  # a generator, or a table's name and rows
    params: dict[str, Any] = field(default_factory=dict)
    estimator: str = "SVC"
    method: str = "fit"
    n_rows: int | None = None  # to predict
    is_corner: bool = False

    def is_available(self, folder: Path) -> bool:
        return callable(self.data) or (folder / f"{self.data[0]}.gz").exists()

    def load(self, folder: Path) -> Data:
        if callable(self.data):
            return self.data()
        return standardised_table(folder / f"{self.data[0]}.gz", self.data[1])[:2]


PROBABILITY, PRECOMPUTED = {"probability": True}, {"kernel": "precomputed"}
JOBS = {
    "100-classes": Job(partial(classes, 100, 5, 20)),
    "100-classes-predict": Job(partial(classes, 100, 5, 20), method="predict"),
    "400-classes": Job(partial(classes, 400, 5, 20)),
    "faces": Job(partial(classes, 40, 10, 4096)),
    "proba-iris": Job(partial(bundled, "iris"), PROBABILITY),
    "proba-digits300": Job(partial(bundled, "digits", 300), PROBABILITY),
    "proba-60-classes": Job(partial(classes, 60, 10, 20), PROBABILITY),
    "proba-one-row": Job(partial(bundled, "digits"), PROBABILITY, method="predict_proba", n_rows=1),
    "hashed-one-row": Job(hashed, method="predict", n_rows=1),
    "precomputed": Job(partial(gram, 6000, np.float64), PRECOMPUTED),
    "precomputed-f32": Job(partial(gram, 6000, np.float32), PRECOMPUTED),
    "callable": Job(("magic", 5000), {"kernel": laplacian_kernel}),
    "genes-linear": Job(partial(noisy, 40, 50_000), {"kernel": "linear"}),
    "genes-rbf": Job(partial(noisy, 200, 50_000)),
    "small-nu": Job(partial(noisy, 6000, 2), {"nu": 0.3, "gamma": 5}, "NuSVC"),
    "small-nu-magic": Job(("magic", 8000), {"nu": 0.1}, "NuSVC"),
    "corner-housing": Job(("housing", 4000), {"C": 2**15, "gamma": 1 / 8}, "SVR", is_corner=True),
    "corner-housing-narrow": Job(
        ("housing", 4000), {"C": 2**15, "gamma": 1 / 2}, "SVR", is_corner=True
    ),
}
KNOWN = JOBS | {"700-classes": Job(partial(classes, 700, 5, 20))}  # on request, for its memory


def best_time(call: Callable[[], Any]) -> float:
    """The best of up to 200 runs, within about REPEAT_SECONDS."""
    times: list[float] = []
    while sum(times) < REPEAT_SECONDS and len(times) < 200:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def time_job(job: Job, folder: Path, module: str, pipe: Connection) -> None:
    """Send the seconds, and the MB that a first run adds to the process's peak."""
    warnings.simplefilter("ignore")
    X, y = job.load(folder)
    model = getattr(importlib.import_module(module), job.estimator)(**job.params)
    if job.is_corner and module == "sklearn.svm":
        factorise = partial(scipy.linalg.cho_factor, rbf_kernel(X) + np.eye(len(X)))
        return pipe.send((FACTORISATIONS * best_time(partial(factorise, check_finite=False)), 0))
    call = partial(model.fit, X, y)
    if job.method != "fit":
        call = partial(getattr(call(), job.method), X[: job.n_rows])
    before, start = peak_megabytes(), time.perf_counter()
    call()
    seconds, added = time.perf_counter() - start, peak_megabytes() - before
    if seconds < REPEAT_SECONDS:
        seconds = best_time(call)
    pipe.send((CAP if job.is_corner and model.fit_status_ else min(CAP, seconds), added))


def measure(job: Job, folder: Path, module: str) -> tuple[float, float]:
    ours, theirs = multiprocessing.Pipe(duplex=False)
    context = multiprocessing.get_context("spawn")
    child = context.Process(target=time_job, args=(job, folder, module, theirs))
    child.start()
    theirs.close()
    result = ours.recv() if ours.poll(CAP + 5) else (CAP, np.nan)
    child.kill()
    child.join()
    return result


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="the folder with the data files")
    parser.add_argument("jobs", nargs="*", default=list(JOBS), help=", ".join(KNOWN))
    args = parser.parse_args()
    if unknown := set(args.jobs) - set(KNOWN):
        parser.error(f"unknown: {', '.join(sorted(unknown))}")
    print(f"{'':24}{'mltk, s':>10}{'peer, s':>10}{'ratio':>8}{'mltk, +MB':>11}{'peer, +MB':>11}")
    ratios = []
    for name in args.jobs:
        if not KNOWN[name].is_available(args.data):
            print(f"Skipping {name}: its table is not in {args.data}.")
            continue
        (ours, our_memory), (theirs, their_memory) = (
            measure(KNOWN[name], args.data, module) for module in ("mltk.svm", "sklearn.svm")
        )
        ratios.append(theirs / ours)
        times = f"{ours:10.5f}{theirs:10.5f}{ratios[-1]:8.2f}"
        print(f"{name:24}{times}{our_memory:11.0f}{their_memory:11.0f}", flush=True)
    if ratios:
        print(f"geometric mean {gmean(ratios):.2f}x, worst {min(ratios):.2f}x")


if __name__ == "__main__":
    main()
