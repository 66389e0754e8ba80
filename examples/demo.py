"""Train mltk's SVC and scikit-learn's on data that ships with scikit-learn, and compare them."""

import time

import numpy as np
import sklearn.svm
from scipy.ndimage import shift
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

import mltk.svm

Split = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


def breast_cancer() -> Split:
    X, X_test, y, y_test = train_test_split(*load_breast_cancer(return_X_y=True), random_state=0)
    scaler = StandardScaler().fit(X)
    return scaler.transform(X), scaler.transform(X_test), y, y_test


def digits() -> Split:
    return train_test_split(*load_digits(return_X_y=True), random_state=0)


def odd_or_even() -> Split:
    """A larger job: each training digit nine times, moved by up to a pixel each way."""
    X, X_test, y, y_test = digits()
    images = X.reshape(-1, 8, 8)
    moved = [shift(images, (0, dy, dx), order=0) for dy in (-1, 0, 1) for dx in (-1, 0, 1)]
    return np.concatenate(moved).reshape(-1, 64), X_test, np.tile(y % 2, 9), y_test % 2


def compare(name: str, data: Split) -> None:
    X, X_test, y, y_test = data
    print(f"\n{name}: {X.shape[0]} rows, {X.shape[1]} features, {len(set(y))} classes")
    print(f"  {'':14}{'accuracy':>9}{'fit, ms':>10}{'predict, ms':>13}")
    predictions = []
    for library, SVC in (("mltk", mltk.svm.SVC), ("scikit-learn", sklearn.svm.SVC)):
        start = time.perf_counter()
        model = SVC(C=10).fit(X, y)
        fitted = time.perf_counter()
        predictions.append(model.predict(X_test))
        predicted = time.perf_counter()
        print(
            f"  {library:14}{np.mean(predictions[-1] == y_test):9.2%}"
            f"{1e3 * (fitted - start):10.1f}{1e3 * (predicted - fitted):13.1f}"
        )
    print(f"  The two agree on {np.sum(np.equal(*predictions))} of {len(y_test)} test rows.")


if __name__ == "__main__":
    compare("Breast cancer", breast_cancer())
    compare("Digits", digits())
    compare("Shifted digits, odd or even", odd_or_even())
