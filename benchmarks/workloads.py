"""The public data sets of the race, and the model fitted to each. docs/performance.md has more."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import load_svmlight_file, load_svmlight_files
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import StandardScaler

Split = tuple[Any, np.ndarray, Any, np.ndarray]


@dataclass(frozen=True)
class Workload:
    files: list[str]
    read: Callable[..., Split]
    params: dict[str, Any]
    estimator: str = "SVC"

    def load(self, folder: Path) -> Split:
        return self.read(*(folder / name for name in self.files))


def split(X: Any, y: np.ndarray, n_train: int) -> Split:
    order = np.random.default_rng(0).permutation(len(y))
    train, test = order[:n_train], order[n_train:]
    return X[train], y[train], X[test], y[test]


def standardised_table(path: Path, n_train: int) -> Split:
    X, y = load_svmlight_file(path)
    X, y, X_test, y_test = split(X.toarray(), y, n_train)
    scaler = StandardScaler().fit(X)
    return scaler.transform(X), y, scaler.transform(X_test), y_test


def dense_pair(train: Path, test: Path) -> Split:
    X, y, X_test, y_test = load_svmlight_files([train, test])
    return X.toarray(), y, X_test.toarray(), y_test


def sparse_rows(path: Path, n_train: int, tf_idf: bool = False) -> Split:
    X, y = load_svmlight_file(path)
    if tf_idf:
        X = TfidfTransformer().fit_transform(X)
    # sklearn.svm refuses the 64-bit indices that its own loader returns.
    X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
    return split(X, y, n_train)


def images(path: Path, n_train: int, n_test: int) -> Split:
    with np.load(path) as data:
        X, X_test = data["X"][:n_train] / 255, data["X_test"][:n_test] / 255
        return X, data["y"][:n_train], X_test, data["y_test"][:n_test]


def flights(path: Path, n_train: int, is_coarse: bool = False) -> Split:
    """Whether a flight is over 15 minutes late. Coarse rows are rounded, so most have copies."""
    with np.load(path) as data:
        X, y, X_test, y_test = split(data["numbers"].astype(float), data["delay"] > 15, n_train)
    scaler = StandardScaler().fit(X)
    X, X_test = (np.ascontiguousarray(scaler.transform(each)) for each in (X, X_test[:20_000]))
    if is_coarse:
        X, X_test = X.round(), X_test.round()
    return X, y.astype(int), X_test, y_test[:20_000].astype(int)


def noisy(n_train: int) -> Split:
    """Generated rows with a curved boundary and noisy labels. Half become support vectors."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_train + 20_000, 28))
    score = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + X[:, 3] + 0.5 * X[:, 4:8].sum(axis=1)
    y = (score + rng.normal(size=len(X)) > 0).astype(int)
    return X[:n_train], y[:n_train], X[n_train:], y[n_train:]


def embeddings(n_train: int) -> Split:
    """Generated unit vectors near a 48-dimensional subspace, like a language model's."""
    rng = np.random.default_rng(0)
    latent = rng.normal(size=(n_train + 10_000, 48))
    score = latent[:, 0] + latent[:, 1] * latent[:, 2] + 0.4 * rng.normal(size=len(latent))
    X = latent @ rng.normal(size=(48, 768)) + 2 * rng.standard_normal((len(latent), 768))
    X, y = X / np.linalg.norm(X, axis=1, keepdims=True), (score > 0).astype(int)
    return X[:n_train], y[:n_train], X[n_train:], y[n_train:]


def late_flights(n_train: int, is_coarse: bool = False) -> Workload:
    read = partial(flights, n_train=n_train, is_coarse=is_coarse)
    return Workload(["flights.npz"], read, {"C": 1.0, "gamma": 0.2})


def table(name: str, n_train: int, estimator: str = "SVC", **params: float) -> Workload:
    read = partial(standardised_table, n_train=n_train)
    return Workload([f"{name}.gz"], read, params, estimator)


def fashion(n_train: int, n_test: int) -> Workload:
    read = partial(images, n_train=n_train, n_test=n_test)
    return Workload(["fashion.npz"], read, {"C": 10.0, "gamma": 0.01})


def available(names: list[str], folder: Path) -> list[str]:
    """The workloads whose files are there. It prints what the others lack."""
    found = []
    for name in names:
        if missing := [file for file in KNOWN[name].files if not (folder / file).exists()]:
            print(f"Skipping {name}: {folder} has no {' or '.join(missing)}.")
        else:
            found.append(name)
    return found


WORKLOADS = {
    "a9a": Workload(["a9a.gz", "a9a.t.gz"], dense_pair, {"C": 1.0, "gamma": 0.05}),
    "w8a": Workload(["w8a.gz"], partial(sparse_rows, n_train=40_000), {"C": 8.0, "gamma": 0.03}),
    "magic": table("magic", 15_000, C=32.0, gamma=0.125),
    "letter": table("letter", 16_000, C=16.0, gamma=0.25),
    "shuttle": table("shuttle", 43_500, C=10.0, gamma=0.125),
    "fashion10k": fashion(10_000, 5_000),
    "polarity": Workload(
        ["polarity.gz"],
        partial(sparse_rows, n_train=8_000, tf_idf=True),
        {"C": 1.0, "kernel": "linear"},
    ),
    "housing": table("housing", 16_000, "SVR", C=10.0, gamma=0.25),
    "magic-nu": table("magic", 15_000, "NuSVC", nu=0.35, gamma=0.125),
    "shuttle-novelty": table("shuttle", 43_500, "OneClassSVM", nu=0.05, gamma=0.125),
}
# These hold real numbers, as most users have them: nothing is binary, and nothing is pixels.
ORDINARY = {
    **{name: WORKLOADS[name] for name in ("magic", "housing", "letter")},
    "satimage": table("satimage", 5_000, C=10.0, gamma=0.1),
    "flights60k": late_flights(60_000),
    "coarse-flights": late_flights(40_000, is_coarse=True),
    "noisy60k": Workload([], partial(noisy, 60_000), {"C": 1.0, "gamma": 1 / 28}),
    "embeddings15k": Workload([], partial(embeddings, 15_000), {"C": 1.0, "gamma": 1.0}),
}
LARGE = {
    "fashion60k": fashion(60_000, 10_000),
    "flights320k": late_flights(320_000),
    "noisy200k": Workload([], partial(noisy, 200_000), {"C": 1.0, "gamma": 1 / 28}),
}
KNOWN = WORKLOADS | ORDINARY | LARGE
