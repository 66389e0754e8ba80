"""Race three ways of tuning an SVM on public data, with five folds and n_jobs=-1.

The contestants are GridSearchCV on scikit-learn's estimator, GridSearchCV on mltk's, and
SVMSearchCV. Each runs in a process of its own, and its time includes starting its workers and the
refit. The exit status is 1 if a mean test score differs from the first contestant's by more than
0.003. Run nothing else meanwhile.
"""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import sklearn.svm
from sklearn.datasets import load_digits, load_svmlight_file
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler
from workloads import images, split

import mltk.svm
from mltk.model_selection import SVMSearchCV

SCORE_TOLERANCE = 0.003
CONTESTANTS = {
    "sklearn": (GridSearchCV, sklearn.svm),
    "grid": (GridSearchCV, mltk.svm),
    "search": (SVMSearchCV, mltk.svm),
}


@dataclass(frozen=True)
class Tuning:
    file: str
    read: Callable[[Path], tuple[Any, ...]]
    estimator: str
    log2_C: range
    log2_gamma: range


def table(path: Path, shuffle: bool = True) -> tuple[Any, ...]:
    X, y = load_svmlight_file(path)
    return split(X.toarray(), y, len(y)) if shuffle else (X.toarray(), y)


TUNINGS = {
    "svmguide1": Tuning(
        "svmguide1", partial(table, shuffle=False), "SVC", range(-5, 16, 2), range(-15, 4, 2)
    ),
    "digits": Tuning(  # part of scikit-learn, so it needs no file
        "", lambda _: load_digits(return_X_y=True), "SVC", range(-5, 16, 2), range(-15, 4, 2)
    ),
    "magic": Tuning("magic.gz", table, "SVC", range(-1, 8, 2), range(-3, 2, 2)),
    "housing": Tuning("housing.gz", table, "SVR", range(-3, 6, 2), range(-3, 2, 2)),
    "fashion": Tuning(
        "fashion.npz",
        partial(images, n_train=3_000, n_test=0),
        "SVC",
        range(-1, 8, 2),
        range(-11, -6, 2),
    ),
}


def measure(tuning: Tuning, contestant: str, folder: Path) -> dict[str, Any]:
    X, y, *_ = tuning.read(folder / tuning.file)
    kind, module = CONTESTANTS[contestant]
    model = Pipeline(
        [("scale", MinMaxScaler((-1, 1))), ("svm", getattr(module, tuning.estimator)())]
    )
    grid = {
        "svm__C": [2.0**power for power in tuning.log2_C],
        "svm__gamma": [2.0**power for power in tuning.log2_gamma],
    }
    start = time.perf_counter()
    search = kind(model, grid, cv=5, n_jobs=-1, error_score="raise").fit(X, y)
    seconds = time.perf_counter() - start
    return {"seconds": seconds, "scores": search.cv_results_["mean_test_score"].tolist()}


def race(name: str, contestants: list[str], folder: Path) -> bool:
    """Print a line per contestant, and return whether the scores agree."""
    results = []
    for contestant in contestants:
        command = [sys.executable, __file__, str(folder), name, "--child", contestant]
        output = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
        result = json.loads(output.splitlines()[-1])
        results.append(result)
        result["gap"] = abs(np.subtract(result["scores"], results[0]["scores"])).max()
        print(
            f"{name:11}{contestant:11}{result['seconds']:9.2f}"
            f"{results[0]['seconds'] / result['seconds']:9.1f}x"
            f"{max(result['scores']):12.4f}{result['gap']:13.5f}",
            flush=True,
        )
    return all(result["gap"] <= SCORE_TOLERANCE for result in results)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with the data files")
    parser.add_argument("tunings", nargs="*", default=list(TUNINGS), help=", ".join(TUNINGS))
    parser.add_argument(
        "--contestants",
        default=list(CONTESTANTS),
        type=lambda names: names.split(","),
        help=",".join(CONTESTANTS),
    )
    parser.add_argument("--child", help=argparse.SUPPRESS)
    args = parser.parse_args()
    for names, known in ((args.tunings, TUNINGS), (args.contestants, CONTESTANTS)):
        if unknown := set(names) - set(known):
            parser.error(f"unknown: {', '.join(sorted(unknown))}; known: {', '.join(known)}")
    return args


def main() -> int:
    args = parse_arguments()
    if args.child:
        print(json.dumps(measure(TUNINGS[args.tunings[0]], args.child, args.data)))
        return 0
    print(f"{'data':11}{'contestant':11}  seconds  speed-up  best score  largest gap")
    agree = True
    for name in args.tunings:
        if (args.data / TUNINGS[name].file).exists():
            agree &= race(name, args.contestants, args.data)
        else:
            print(f"Skipping {name}: {args.data} has no {TUNINGS[name].file}.")
    return int(not agree)


if __name__ == "__main__":
    sys.exit(main())
