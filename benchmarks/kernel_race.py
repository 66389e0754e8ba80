"""Time Tanimoto's kernel, by name and as a callable, beside the RBF kernel on the same rows.

Each fit runs in a process of its own, whose peak memory is shown. Run nothing else meanwhile.
"""

import argparse
import multiprocessing
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from contestants import fastest, peak_megabytes
from workloads import KNOWN

from mltk.svm import SVC

MODELS = {
    "rbf": {"gamma": 0.05},
    "tanimoto": {"kernel": "tanimoto"},
    "callable": {},
    "callable, whole": {"cache_size": 4000},
}


def tanimoto(X: np.ndarray, Z: np.ndarray) -> np.ndarray:
    products = X @ Z.T
    return products / ((X * X).sum(axis=1)[:, None] + (Z * Z).sum(axis=1) - products)


def fingerprints(n_rows: int) -> tuple[sp.csr_array, np.ndarray]:
    """2,048 bits, of which about 50 are set, some far more often than others."""
    rng = np.random.default_rng(0)
    shares = 1 / (np.arange(2048) + 20)
    bits = rng.choice(2048, size=(n_rows, 50), p=shares / shares.sum())
    rows = np.arange(n_rows).repeat(50)
    X = sp.csr_array((np.ones(bits.size), (rows, bits.ravel())), shape=(n_rows, 2048)) > 0
    score = X @ rng.normal(size=2048) + 2 * rng.normal(size=n_rows)
    return X, score > np.quantile(score, 0.8)


def run(folder: Path, data: str, name: str) -> None:
    if data == "a9a":
        X, y = (each[:20_000] for each in KNOWN["a9a"].load(folder)[:2])
    else:
        X, y = fingerprints(100_000)
    model = SVC(**{"kernel": tanimoto} if "callable" in name else {}, **MODELS[name])
    seconds, _ = fastest(lambda: model.fit(X, y), 3)
    print(f"{data:14}{name:17}{seconds:8.2f} s{peak_megabytes():7.0f} MB{len(model.support_):8}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with the data files")
    folder = parser.parse_args().data
    for job in [*(("a9a", name) for name in MODELS), ("fingerprints", "tanimoto")]:
        process = multiprocessing.get_context("spawn").Process(target=run, args=(folder, *job))
        process.start()
        process.join()


if __name__ == "__main__":
    main()
