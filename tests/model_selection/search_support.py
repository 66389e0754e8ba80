"""Small data sets, and the comparison of a search with scikit-learn's `GridSearchCV`."""

from typing import ClassVar

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.datasets import make_classification
from sklearn.model_selection import GridSearchCV

from mltk._solvers import KernelTrainer
from mltk.model_selection import SVMSearchCV

TIGHT = 1e-8  # a tol at which a warm and a cold start predict alike
GRID = {"C": [10, 0.1, 1], "gamma": [0.02, 0.3]}


class NotingScaler(TransformerMixin, BaseEstimator):
    fits: ClassVar[list] = []

    def __init__(self, factor=1):
        self.factor = factor

    def fit(self, X, y=None):
        self.fits.append((self.factor, X.tobytes()))
        self.scale_ = self.factor / X.std(axis=0)
        return self

    def transform(self, X):
        return X * self.scale_


def classes(n_rows=90, n_features=5, n_classes=2):
    return make_classification(
        n_rows, n_features, n_informative=3, n_classes=n_classes, flip_y=0.1, random_state=0
    )


def targets(n_rows=90, n_features=5):
    X, _ = classes(n_rows, n_features)
    return X, np.sin(X[:, 0]) + X[:, 1] / 2


def on_training(monkeypatch, observe):
    """Call observe(options, fit) after every new fit that the search or an estimator trains."""
    fit, path = KernelTrainer.fit, KernelTrainer.path

    def observed_fit(self, *args):
        observe(self.options, found := fit(self, *args))
        return found

    def observed_path(self, *args):
        previous = None
        for found in path(self, *args):
            if found is not previous:
                observe(self.options, previous := found)
            yield found

    monkeypatch.setattr(KernelTrainer, "fit", observed_fit)
    monkeypatch.setattr(KernelTrainer, "path", observed_path)


def prefixed(step, grid):
    return {f"{step}__{name}": values for name, values in grid.items()}


def assert_same_scores(found, expected, atol=1e-6):
    for key, column in expected.cv_results_.items():
        if ("_test_" in key or "_train_" in key) and not key.startswith("rank"):
            assert_allclose(found.cv_results_[key], column, rtol=0, atol=atol, err_msg=key)


def assert_same_table(found, expected):
    assert list(found.cv_results_) == list(expected.cv_results_)
    assert found.cv_results_["params"] == expected.cv_results_["params"]
    for key, column in expected.cv_results_.items():
        if key != "params":
            assert found.cv_results_[key].dtype == column.dtype, key
        if key.startswith("param_"):
            assert found.cv_results_[key].tolist() == column.tolist()
    assert_same_scores(found, expected)


def like_grid_search(estimator, grid, X, y=None, fit_params=None, **arguments):
    """Fit both searches, check that they agree, and return ours."""
    found, expected = (
        kind(estimator, grid, **{"cv": 3, **arguments}).fit(X, y, **(fit_params or {}))
        for kind in (SVMSearchCV, GridSearchCV)
    )
    assert_same_table(found, expected)
    fitted = [{name for name in vars(each) if name.endswith("_")} for each in (found, expected)]
    assert fitted[0] == fitted[1]
    assert (found.n_splits_, found.multimetric_) == (expected.n_splits_, expected.multimetric_)
    if hasattr(expected, "best_score_"):
        assert_allclose(found.best_score_, expected.best_score_, atol=1e-6)
    if hasattr(expected, "best_estimator_") and found.best_index_ == expected.best_index_:
        assert_array_equal(found.predict(X), expected.predict(X))
    return found
