"""Searches that released versions pickled still open. To store a new version's, run this file."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

import mltk
from mltk.model_selection import SVMSearchCV
from mltk.svm import SVC

STORED = Path(__file__).parents[1] / "stored"
X = np.sin(np.arange(90).reshape(30, 3) ** 2)
y = X.argmax(axis=1)


def contents(search):
    arguments = [search.strategy, search.n_iter, search.random_state]
    columns = ("n_rows", "n_folds", "rank_test_score")
    table = {name: search.cv_results_[name].tolist() for name in columns}
    return {"arguments": arguments, "best": search.best_params_, **table}


def test_a_search_from_before_the_strategies_is_a_grid_search():
    search = pickle.loads((STORED / "svm" / "0.1.0" / "SVMSearchCV.pickle").read_bytes())
    assert (search.strategy, search.n_iter, search.random_state) == ("grid", 10, None)
    assert clone(search).fit(X, y).cv_results_["params"] == search.cv_results_["params"]


@pytest.mark.parametrize(("version", "max_time"), [("0.2.0", None), ("0.3.0", 600)])
def test_a_stored_adaptive_search_opens_whole(version, max_time):
    path = STORED / "search" / version / "adaptive.pickle"
    search, expected = pickle.loads(path.read_bytes()), path.with_name("expected.json").read_text()
    expected = json.loads(expected)
    assert_allclose(search.decision_function(X), expected.pop("values"), atol=1e-9)
    assert contents(search) == expected
    assert clone(search).max_time == max_time


if __name__ == "__main__":
    folder = STORED / "search" / mltk.__version__
    folder.mkdir(parents=True)
    search = SVMSearchCV(SVC(), cv=2, strategy="adaptive", n_iter=5, random_state=1, max_time=600)
    search.fit(X, y)
    (folder / "adaptive.pickle").write_bytes(pickle.dumps(search))
    expected = {**contents(search), "values": search.decision_function(X).tolist()}
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")
