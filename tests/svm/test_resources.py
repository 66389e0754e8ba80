import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from twins import ESTIMATORS, classes, task, values_of

from mltk import svm
from mltk._solvers.dual import solve
from mltk.compare import kkt_violations
from mltk.svm import SVC


@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize(("n_features", "density"), [(6, 1.0), (100, 0.1)])
def test_the_model_is_the_same_for_any_thread_count(n_classes, n_features, density):
    X, y = classes(3000, n_features, n_classes, density)
    one, *others = (SVC(n_threads=count).fit(X, y) for count in (1, 2, 5))
    for other in others:
        assert_array_equal(other.dual_coef_, one.dual_coef_)
        assert_array_equal(other.decision_function(X), one.decision_function(X))


@pytest.mark.parametrize("name", ESTIMATORS[1:])
def test_so_it_is_for_the_other_estimators(name):
    X, y = task(name, 2000)
    one, three = (getattr(svm, name)(n_threads=count).fit(X, y) for count in (1, 3))
    assert_array_equal(values_of(three, X), values_of(one, X))


def coefficients_on_two_threads():
    return SVC(n_threads=2).fit(*classes(2000)).dual_coef_


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_fits_as_its_parent_did():
    expected = coefficients_on_two_threads()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(coefficients_on_two_threads).get(60), expected)


def test_concurrent_fits_do_not_disturb_each_other():
    sets = [classes(1500, seed=seed) for seed in range(6)]
    with ThreadPoolExecutor(3) as pool:
        together = list(pool.map(lambda data: SVC(n_threads=2).fit(*data), sets))
    for model, data in zip(together, sets, strict=True):
        assert_array_equal(model.dual_coef_, SVC().fit(*data).dual_coef_)


@pytest.mark.parametrize("cache_size", [0.1, 1, 200])
def test_the_blocks_in_use_fit_in_the_cache(monkeypatch, cache_size):
    budgets, make_budget = [], solve.MemoryBudget
    monkeypatch.setattr(
        solve, "MemoryBudget", lambda limit: budgets.append(make_budget(limit)) or budgets[-1]
    )
    X, y = classes(4000, n_classes=3)
    model = SVC(cache_size=cache_size, n_threads=3).fit(X, y)
    assert 0 < budgets[0].peak <= cache_size * 2**20 + 40_000  # with one block's padding
    assert kkt_violations(model, X, y).max() <= 1e-3


def test_a_problem_whose_kernel_matrix_would_take_two_terabytes():
    y = np.arange(500_000) % 2
    X = np.random.default_rng(0).normal(size=(len(y), 2)) + 7 * y[:, None]
    model = SVC(cache_size=5).fit(X, y)
    assert kkt_violations(model, X, y) <= 1e-3


@pytest.mark.parametrize("n_classes", [2, 3])
def test_ctrl_c_stops_a_fit_and_its_threads(stopped_by_ctrl_c, n_classes):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200_000, 8)), rng.integers(n_classes, size=200_000)
    model, before = SVC(C=1e4, n_threads=3, verbose=True), threading.active_count()
    with stopped_by_ctrl_c():
        model.fit(X, y)
    assert threading.active_count() == before
    assert not hasattr(model, "classes_")


def test_ctrl_c_stops_a_prediction_and_its_threads(stopped_by_ctrl_c):
    X = np.random.default_rng(0).normal(size=(1_000_000, 2))
    model, before = svm.OneClassSVM(n_threads=3).fit(X[:10]), threading.active_count()
    model.support_vectors_, model.dual_coef_ = X, np.ones((1, len(X)))
    model.n_support_ = np.array([len(X)])
    with stopped_by_ctrl_c(inside="prediction.py"):
        model.predict(X)
    assert threading.active_count() == before
