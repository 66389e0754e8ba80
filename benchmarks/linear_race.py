"""Race linear SVMs to the same accuracy: an objective within 0.1% of the optimum.

mltk runs at its defaults. A peer gets its best solver, primal or dual, at the loosest tolerance
that is accurate enough; if there is none within the cap, the cap counts as its time. `default` is
scikit-learn as users call it, however far off it ends. `liblinear` needs the package
liblinear-multicore. It gets every core, and the conversion of its data is not timed.
"""

import argparse
import multiprocessing
import os
import sys
import time
import tracemalloc
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
import scipy.sparse as sp
import sklearn.svm
from sklearn.datasets import load_svmlight_file
from sklearn.preprocessing import OneHotEncoder
from workloads import images, sparse_rows, split, standardised_table

import mltk.svm

ACCURACY, CAP = 1e-3, 20.0  # the share above the optimum; seconds for one fit
TOLERANCES = (1, 0.3, 0.1, 0.03, 1e-2, 3e-3, 1e-3, 1e-4, 1e-5, 1e-6, 1e-8)
PEERS = ("liblinear", "sklearn")
LIBLINEAR_SOLVERS = {
    ("l2", "squared_hinge"): (2, 1),
    ("l2", "hinge"): (3,),
    ("l1", "squared_hinge"): (5,),
    ("l2", "epsilon_insensitive"): (13,),
}

Fit = Callable[[], np.ndarray]  # returns a row of [weights, intercept] per problem


@dataclass(frozen=True)
class Job:
    file: str
    read: Callable[[Path], Any]
    loss: str = "squared_hinge"
    penalty: str = "l2"
    C: float = 1.0

    def objective(self, W: np.ndarray, X: Any, y: np.ndarray) -> float:
        """Summed over the one-vs-rest problems. The intercept is penalised like a weight."""
        f = X @ W[:, :-1].T + W[:, -1]
        if "epsilon" in self.loss:
            slack = abs(f[:, 0] - y)
        else:
            slack = np.maximum(1 - np.where(y[:, None] == np.unique(y)[-len(W) :], f, -f), 0)
        loss = (slack**2 if "squared" in self.loss else slack).sum()
        return float(self.C * loss + (abs(W).sum() if self.penalty == "l1" else (W**2).sum() / 2))

    def fit(self, module: Any, X: Any, y: np.ndarray, **options: Any) -> np.ndarray:
        is_regression = "epsilon" in self.loss
        kind = module.LinearSVR if is_regression else partial(module.LinearSVC, self.penalty)
        model = kind(C=self.C, loss=self.loss, random_state=0, **options).fit(X, y)
        return np.c_[np.atleast_2d(model.coef_), model.intercept_]


def raw_table(path: Path, n_train: int) -> Any:
    X, y = load_svmlight_file(path)
    return split(X.toarray(), y, n_train)


def late_flights(path: Path, n_train: int) -> Any:
    with np.load(path) as data:
        X, y = OneHotEncoder().fit_transform(data["categories"]), data["delay"] > 15
    X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
    return split(X, y.astype(int), n_train)


adult, text = partial(sparse_rows, n_train=32_561), partial(sparse_rows, n_train=8000, tf_idf=True)
table = partial(standardised_table, n_train=16_000)
JOBS = {
    "a9a": Job("a9a.gz", adult),
    "a9a-hinge": Job("a9a.gz", adult, "hinge"),
    "w8a-hinge": Job("w8a.gz", partial(sparse_rows, n_train=40_000), "hinge"),
    "polarity": Job("polarity.gz", text),
    "polarity-l1": Job("polarity.gz", text, penalty="l1"),
    "flights": Job("flights.npz", partial(late_flights, n_train=300_000)),
    "letter": Job("letter.gz", table),
    "magic-raw": Job("magic.gz", partial(raw_table, n_train=15_000), "hinge"),
    "fashion20k": Job("fashion.npz", partial(images, n_train=20_000, n_test=1), C=0.1),
    "housing": Job("housing.gz", table, "epsilon_insensitive"),
}


def solvers_of(library: str, job: Job) -> tuple[Any, ...]:
    """LIBLINEAR's numbers, or the values of scikit-learn's `dual`."""
    if library == "liblinear":
        return LIBLINEAR_SOLVERS[job.penalty, job.loss]
    if library == "sklearn":
        return tuple(number not in (2, 5) for number in solvers_of("liblinear", job))
    return (None,)


def ladder(library: str, solver: Any, job: Job, X: Any, y: np.ndarray) -> list[Fit]:
    """One solver's fits, from the loosest to the tightest."""
    if library in ("mltk", "default"):
        return [partial(job.fit, mltk.svm if library == "mltk" else sklearn.svm, X, y)]
    if library == "sklearn":
        fit = partial(job.fit, sklearn.svm, X, y, dual=solver, max_iter=10**7)
        return [partial(fit, tol=tol) for tol in TOLERANCES]
    from liblinear.liblinearutil import parameter, problem, train

    data = problem(y.astype(float), sp.csr_matrix(X))
    threads = "" if solver == 13 else f"-m {os.cpu_count()}"

    def fit(tol: float) -> np.ndarray:
        model = train(data, parameter(f"-q -s {solver} -c {job.C} -e {tol} -B 1 -p 0 {threads}"))
        labels = [1] if solver == 13 else model.get_labels()
        n_columns = len(labels) if len(labels) > 2 else 1
        W = np.ctypeslib.as_array(model.w, (X.shape[1] + 1, n_columns)).T.copy()
        return W[np.argsort(labels)] if n_columns > 1 else W if labels[0] == max(labels) else -W

    return [partial(fit, tol) for tol in TOLERANCES]


def timed(fit: Fit) -> tuple[float, np.ndarray]:
    start = time.perf_counter()
    W = fit()
    return time.perf_counter() - start, W


def best_time(fit: Fit, first: float) -> float:
    """The best of three, unless a fit is slow."""
    return min(first, *(timed(fit)[0] for _ in range(2))) if first < 2 else first


def climb(library: str, solver: Any, job: Job, data: Any, optimum: float, pipe: Any) -> None:
    """Send (seconds, excess) per tolerance, until one is accurate enough. Runs in a child."""
    warnings.simplefilter("ignore")
    fits = ladder(library, solver, job, *data)
    pipe.send("ready")
    for fit in fits:
        seconds, W = timed(fit)
        excess = job.objective(W, *data) / optimum - 1
        is_last = excess <= ACCURACY or fit is fits[-1]
        pipe.send((best_time(fit, seconds) if is_last else seconds, excess))
        if is_last:
            return


def measure(library: str, job: Job, data: Any, optimum: float) -> tuple[float, float]:
    """The seconds and the excess of the library's best solver."""
    context, found = multiprocessing.get_context("spawn"), []
    for solver in solvers_of(library, job):
        ours, theirs = context.Pipe(duplex=False)
        child = context.Process(target=climb, args=(library, solver, job, data, optimum, theirs))
        child.start()
        theirs.close()
        seconds, excess = CAP, np.inf
        with suppress(EOFError):
            ours.recv()  # starting and converting the data do not count towards the cap
            while ours.poll(CAP + 1):
                seconds, excess = ours.recv()
        child.kill()
        child.join()
        has_missed = excess > ACCURACY and library != "default"
        found.append((CAP if has_missed else min(seconds, CAP), excess))
    return min(found)


def race(names: list[str], libraries: list[str], folder: Path) -> None:
    print(f"{'seconds (excess)':16}" + "".join(f"{library:>20}" for library in libraries))
    ratios = []
    for name in names:
        job = JOBS[name]
        data = job.read(folder / job.file)[:2]
        optimum = job.objective(job.fit(mltk.svm, *data, tol=1e-7), *data)
        row = {library: measure(library, job, data, optimum) for library in libraries}
        cells = (f"{seconds:.4f} ({excess:.1e})" for seconds, excess in row.values())
        print(f"{name:16}" + "".join(f"{cell:>20}" for cell in cells), flush=True)
        if "mltk" in row and (peers := [row[peer][0] for peer in PEERS if peer in row]):
            ratios.append(min(peers) / row["mltk"][0])
    if ratios:
        mean, worst = geometric_mean(ratios), min(ratios)
        print(f"mltk vs the faster peer: {mean:.2f}x (geometric mean), worst {worst:.2f}x")


def time_and_memory(fit: Fit) -> np.ndarray:
    """Seconds, and the most MB that arrays took at once."""
    seconds = best_time(fit, timed(fit)[0])
    tracemalloc.start()
    fit()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return np.array([seconds, peak / 1e6])


def growth(names: list[str], folder: Path) -> None:
    print(f"{'':16}{'seconds':>10}{'x a tenth':>10}{'MB':>10}{'x a tenth':>10}{'MB of X':>10}")
    for name in names:
        job = JOBS[name]
        X, y = job.read(folder / job.file)[:2]
        tenth, whole = (
            time_and_memory(partial(job.fit, mltk.svm, X[:n_rows], y[:n_rows]))
            for n_rows in (len(y) // 10, len(y))
        )
        size = (X.data.nbytes + X.indices.nbytes if sp.issparse(X) else X.nbytes) / 1e6
        figures = (*np.column_stack([whole, whole / tenth]).ravel(), size)
        print(f"{name:16}" + "".join(f"{figure:10.3g}" for figure in figures), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with the data files")
    parser.add_argument("workloads", nargs="*", default=list(JOBS), help=", ".join(JOBS))
    parser.add_argument("--libs", default="mltk,liblinear,sklearn,default")
    parser.add_argument("--growth", action="store_true", help="mltk against a tenth of the rows")
    args = parser.parse_args()
    libraries = args.libs.split(",")
    if unknown := {*args.workloads, *libraries} - {*JOBS, *PEERS, "mltk", "default"}:
        parser.error(f"unknown: {', '.join(sorted(unknown))}")
    if "liblinear" in libraries and not find_spec("liblinear"):
        print("Skipping liblinear: liblinear-multicore is not installed.")
        libraries.remove("liblinear")
    names = [name for name in args.workloads if (args.data / JOBS[name].file).exists()]
    for name in sorted(set(args.workloads) - set(names)):
        print(f"Skipping {name}: {args.data} has no {JOBS[name].file}.")
    if not names:
        sys.exit("Nothing to race.")
    if args.growth:
        growth(names, args.data)
    else:
        race(names, libraries, args.data)


if __name__ == "__main__":
    main()
