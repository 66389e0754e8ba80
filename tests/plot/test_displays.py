import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_blobs, make_moons
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mltk.model_selection import SVMSearchCV
from mltk.plot import SearchHeatMapDisplay, SVMBoundaryDisplay
from mltk.svm import SVC, SVR, LinearSVC, NuSVC, OneClassSVM

X, y = make_moons(80, noise=0.25, random_state=0)
GRID = {"C": [10, 0.1, 1], "gamma": [0.01, 1]}


def vertices(contours):
    return np.concatenate([path.vertices for each in contours for path in each.get_paths()])


@pytest.mark.parametrize("kind", [SVMSearchCV, GridSearchCV])
def test_each_cell_has_its_candidates_score_and_the_best_is_marked(kind):
    grid = {f"svc__{name}": values for name, values in GRID.items()}
    search = kind(make_pipeline(StandardScaler(), SVC()), grid).fit(X, y)
    display, results = SearchHeatMapDisplay.from_search(search), search.cv_results_
    assert (display.y_values, display.x_values) == ([0.1, 1, 10], [0.01, 1])

    def cell(params):
        return [0.1, 1, 10].index(params["svc__C"]), [0.01, 1].index(params["svc__gamma"])

    for params, score in zip(results["params"], results["mean_test_score"], strict=True):
        assert display.im_.get_array()[cell(params)] == score
    assert tuple(display.best_marker_.get_xydata()[0][::-1]) == cell(search.best_params_)


def test_a_cell_shows_the_best_of_the_other_parameters_for_the_chosen_metric():
    grid = {**GRID, "kernel": ["rbf", "sigmoid"]}
    search = SVMSearchCV(SVC(), grid, scoring=["accuracy", "roc_auc"], refit=False).fit(X, y)
    display = SearchHeatMapDisplay.from_search(search, x="kernel", metric="roc_auc")
    best = pd.DataFrame(search.cv_results_).groupby(["param_C", "param_kernel"])
    assert_array_equal(display.scores, best["mean_test_roc_auc"].max().unstack())
    with pytest.raises(ValueError, match="metric must be one of"):
        SearchHeatMapDisplay.from_search(search)
    with pytest.raises(ValueError, match="'nu' was not searched"):
        SearchHeatMapDisplay.from_search(search, y="nu")


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array, pd.DataFrame])
@pytest.mark.parametrize("svm", [SVC(C=10), NuSVC(kernel="linear")], ids=repr)
@pytest.mark.parametrize("steps", [[], [StandardScaler(with_mean=False)]], ids=["bare", "scaled"])
def test_the_lines_are_where_the_decision_values_are_0_and_1(form, svm, steps):
    model = make_pipeline(*steps, svm).fit(form(X), y)
    display = SVMBoundaryDisplay.from_estimator(model, form(X), y, grid_resolution=120)
    assert_allclose(model.decision_function(form(vertices(display.boundaries_))), 0, atol=0.01)
    assert_allclose(abs(model.decision_function(form(vertices(display.margins_)))), 1, atol=0.01)
    ringed = np.asarray(display.support_vectors_.get_offsets())
    assert sorted(ringed.tolist()) == sorted(X[svm.support_].tolist())


def test_an_adaptive_search_has_blank_cells_and_dots_on_samples():
    grid = {"C": 4.0 ** np.arange(-2, 5), "gamma": 4.0 ** np.arange(-4, 6)}
    search = SVMSearchCV(SVC(), grid, strategy="adaptive", random_state=0)
    results = search.fit(*make_moons(2000, noise=0.3, random_state=0)).cv_results_
    display = SearchHeatMapDisplay.from_search(search)
    assert display.scores.shape == (7, 10)
    rows, columns = (np.searchsorted(grid[name], results[f"param_{name}"]) for name in grid)
    assert_array_equal(display.scores[rows, columns], results["mean_test_score"])
    assert display.im_.get_array().count() == len(rows) < 70
    dots = np.column_stack([columns, rows])[results["n_rows"] < 1600]
    assert len(dots)
    assert_array_equal(display.ax_.lines[0].get_xydata(), dots)
    assert display.best == (rows[search.best_index_], columns[search.best_index_])


def test_default_ranges_make_even_axes():
    search = SVMSearchCV(SVC(), strategy="adaptive", cv=2, random_state=0).fit(X, y)
    display = SearchHeatMapDisplay.from_search(search)
    assert set(np.diff(np.log2(display.x_values))) == {1}
    assert set(np.diff(np.log2(display.y_values))) == {2}


def test_the_regions_of_several_classes_are_the_predictions():
    X, y = make_blobs(90, centers=4, random_state=0)
    search = SVMSearchCV(SVC(), GRID).fit(X, np.array(list("abcd"))[y])
    display = SVMBoundaryDisplay.from_estimator(search, X, grid_resolution=40)
    grid = np.column_stack([display.xx0.ravel(), display.xx1.ravel()])
    assert_array_equal(search.classes_[display.regions.ravel()], search.predict(grid))
    assert len(display.boundaries_) == 4


def test_a_novelty_detector_has_a_boundary_and_no_margin():
    model = OneClassSVM(nu=0.2, gamma=1).fit(X)
    display = SVMBoundaryDisplay.from_estimator(model, X)
    assert_allclose(model.decision_function(vertices(display.boundaries_)), 0, atol=0.01)
    assert not display.margins_


def test_names_are_shown_as_text():
    frame, labels = pd.DataFrame(X, columns=["$ in $", r"$\bad{$"]), np.array(["_a", r"$\b{$"])[y]
    display = SVMBoundaryDisplay.from_estimator(SVC().fit(frame, labels), frame, labels)
    display.figure_.canvas.draw()  # raises if it reads a formula
    assert [text.get_text() for text in display.legend_.get_texts()][:2] == [r"\$\b{\$", "_a"]


@pytest.mark.parametrize(
    ("model", "rows", "error", "message"),
    [
        (SVC(), X, NotFittedError, "not fitted"),
        (SVR().fit(X, y), X, TypeError, "regressor"),
        (StandardScaler(), X, TypeError, "needs an estimator from mltk.svm"),
        (SVC().fit(X[:, :1], y), X[:, :1], ValueError, "needs 2 features"),
        (SVC(kernel="precomputed").fit(X @ X.T, y), X, ValueError, "precomputed"),
    ],
)
def test_what_has_no_boundary_is_named(model, rows, error, message):
    with pytest.raises(error, match=message):
        SVMBoundaryDisplay.from_estimator(model, rows)


def test_without_matplotlib_the_message_gives_the_install_command():
    code = (
        "import sys; sys.modules['matplotlib'] = None; import mltk.plot;"
        "mltk.plot.SearchHeatMapDisplay(scores=[[1]], x_values=[1], y_values=[1]).plot()"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "`pip install matplotlib`" in result.stderr.splitlines()[-1]


def test_a_linear_svc_has_straight_margins_and_no_support_vectors():
    model = make_pipeline(StandardScaler(), LinearSVC()).fit(X, y)
    display = SVMBoundaryDisplay.from_estimator(model, X, y)
    assert display.has_margins
    assert not len(display.support_vectors)
    assert_allclose(model.decision_function(vertices(display.boundaries_)), 0, atol=1e-6)
    assert_allclose(abs(model.decision_function(vertices(display.margins_))), 1, atol=1e-6)


@pytest.mark.parametrize("multi_class", ["ovr", "crammer_singer"])
def test_a_linear_svcs_borders_lie_where_the_two_best_classes_tie(multi_class):
    X, y = make_blobs(90, centers=3, random_state=0)
    model = LinearSVC(multi_class=multi_class).fit(X, y)
    display = SVMBoundaryDisplay.from_estimator(model, X, y)
    second, best = np.sort(model.decision_function(vertices(display.boundaries_))).T[-2:]
    assert_allclose(second, best, atol=0.05)
    assert display.has_margins == (multi_class == "crammer_singer")
