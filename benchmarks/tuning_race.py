"""What a tuned model costs, counted in untuned fits of scikit-learn, and how good it is.

Times the adaptive search, with n_jobs=-1 and the refit, beside one fit of scikit-learn's estimator
at its defaults. Of two seeds, it shows the mean time and the worse test score. Run nothing else
meanwhile.
"""

import argparse
import time
from pathlib import Path
from typing import Any

import numpy as np
import sklearn.svm
from workloads import WORKLOADS, available

import mltk.svm
from mltk.model_selection import SVMSearchCV

NAMES = ["magic", "housing", "letter", "a9a", "w8a"]
GRID = {"C": 2.0 ** np.arange(-1, 6, 2), "gamma": 2.0 ** np.arange(-7, 0, 2)}
SEEDS = 0, 1
TITLES = "seconds", "one fit", "cost", "score", "untuned", "grid"


def seconds_to_fit(model: Any, X: Any, y: Any) -> float:
    start = time.perf_counter()
    model.fit(X, y)
    return time.perf_counter() - start


def measure(name: str, folder: Path, with_grid: bool) -> list[float]:
    """The figures under `TITLES`."""
    workload = WORKLOADS[name]
    X, y, X_test, y_test = workload.load(folder)
    svm = getattr(mltk.svm, workload.estimator)()
    searches = [SVMSearchCV(svm, strategy="adaptive", n_jobs=-1, random_state=k) for k in SEEDS]
    seconds = float(np.mean([seconds_to_fit(search, X, y) for search in searches]))
    one_fit = seconds_to_fit(getattr(sklearn.svm, workload.estimator)(), X, y)
    score = min(search.score(X_test, y_test) for search in searches)
    others = [svm, SVMSearchCV(svm, GRID, n_jobs=-1)][: 1 + with_grid]
    scores = [model.fit(X, y).score(X_test, y_test) for model in others]
    return [seconds, one_fit, seconds / one_fit, score, *scores]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with the data files")
    parser.add_argument("workloads", nargs="*", default=NAMES, help=", ".join(NAMES))
    parser.add_argument("--grid", action="store_true", help="also score a full grid's choice")
    args = parser.parse_args()
    known = [name for name, each in WORKLOADS.items() if each.estimator != "OneClassSVM"]
    if unknown := set(args.workloads) - set(known):
        parser.error(f"unknown: {', '.join(sorted(unknown))}; known: {', '.join(known)}")
    print(f"{'':12}" + "".join(f"{title:>10}" for title in TITLES[: 5 + args.grid]))
    costs = []
    for name in available(args.workloads, args.data):
        figures = measure(name, args.data, args.grid)
        costs.append(figures[TITLES.index("cost")])
        print(f"{name:12}" + "".join(f"{figure:10.4f}" for figure in figures), flush=True)
    if costs:
        print(f"The geometric mean of the costs is {np.exp(np.log(costs).mean()):.2f}.")


if __name__ == "__main__":
    main()
