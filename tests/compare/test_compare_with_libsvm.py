import pickle
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
import sklearn.svm
from numpy.testing import assert_array_equal
from objectives import dual_objectives
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import SelectKBest
from sklearn.metrics.pairwise import pairwise_kernels, rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from twins import ESTIMATORS, classes, task

import mltk.svm
from mltk.compare import compare_with_libsvm, kkt_violations
from mltk.svm import SVC, SVR, NuSVC


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "sigmoid", "precomputed", rbf_kernel])
@pytest.mark.parametrize("name", ESTIMATORS)
def test_sound_fits_agree(name, kernel):
    X, y = task(name, 150, n_classes=3)
    if name == "NuSVC":  # leave it a margin
        X[:, :2] += 3 * np.c_[y % 2, y // 2]
    X += 2 * (name == "OneClassSVM")
    X = rbf_kernel(X, X[:100]) if kernel == "precomputed" else X
    gamma = 0.005 if kernel == "sigmoid" else 0.1
    estimator = getattr(mltk.svm, name)(kernel=kernel, gamma=gamma, coef0=0.1, tol=1e-4)
    result = compare_with_libsvm(estimator, X[:100], y[:100], X[100:])
    assert result.agree, result
    assert result.objective["mltk"] == pytest.approx(result.objective["libsvm"], rel=1e-4)
    assert result.kkt_violation["mltk"] <= 1e-4
    assert result.equal_predictions >= 0.98
    assert result.n_common_support >= max(result.n_support.values()) - 2
    assert not hasattr(estimator, "support_")


def test_the_figures_are_those_of_the_two_models():
    X, y = classes(120)
    X, y, X_test = X[:80], y[:80], X[80:]
    settings = {"C": 3, "gamma": 0.4, "tol": 0.3}
    result = compare_with_libsvm(SVC(**settings), X, y, X_test)
    ours, theirs = SVC(**settings).fit(X, y), sklearn.svm.SVC(**settings).fit(X, y)
    signs, K = 2.0 * y - 1, rbf_kernel(X, gamma=0.4)
    for name, model in {"mltk": ours, "libsvm": theirs}.items():
        beta = np.zeros(len(y))
        beta[model.support_] = model.dual_coef_[0]
        g = signs - K @ beta
        violation = g[beta < 3 * y].max() - g[beta > 3 * (y - 1)].min()
        assert result.objective[name] == pytest.approx(beta @ K @ beta / 2 - abs(beta).sum())
        assert result.kkt_violation[name] == pytest.approx(violation)
        assert result.n_support[name] == len(model.support_)
    gap = abs(ours.decision_function(X_test) - theirs.decision_function(X_test)).max()
    assert result.decision_gap == pytest.approx(gap)
    assert result.n_common_support == len({*ours.support_} & {*theirs.support_})
    assert result.equal_predictions == np.mean(ours.predict(X_test) == theirs.predict(X_test))


@pytest.mark.parametrize("name", ESTIMATORS)
@pytest.mark.parametrize(("library", "nearer"), [(mltk.svm, "libsvm"), (sklearn.svm, "mltk")])
def test_a_solver_that_stops_early_is_found_out(name, library, nearer, monkeypatch):
    kind, fit = getattr(library, name), getattr(library, name).fit

    def careless_fit(self, *args, **kwargs):
        return fit(self.set_params(tol=0.9), *args, **kwargs).set_params(tol=1e-3)

    monkeypatch.setattr(kind, "fit", careless_fit)
    result = compare_with_libsvm(getattr(mltk.svm, name)(), *task(name, 150))
    assert not result.agree
    assert result.nearer == nearer
    assert "misses the tolerance" in result.verdict
    assert f"{nearer} is nearer the optimum" in repr(result).lower()


def test_a_wrong_intercept_is_found_out(monkeypatch):
    fit = SVR.fit

    def shifted_fit(self, X, y):
        fit(self, X, y).intercept_ += 0.5

    monkeypatch.setattr(SVR, "fit", shifted_fit)
    result = compare_with_libsvm(SVR(), *task("SVR", 80))
    assert not result.agree
    assert result.kkt_violation["mltk"] == pytest.approx(0.5, abs=0.01)
    assert result.decision_gap == pytest.approx(0.5, abs=0.01)
    assert result.equal_predictions == 0


def test_libsvm_really_is_wrong_far_from_the_origin():
    X, y = classes(100)
    result = compare_with_libsvm(SVC(kernel="linear", max_iter=10**6), X + 1e4, y)
    assert (result.agree, result.nearer) == (False, "mltk")
    assert result.kkt_violation["mltk"] < 1e-3 < result.kkt_violation["libsvm"]


def test_two_unfinished_fits_do_not_agree():
    with pytest.warns(ConvergenceWarning):
        assert not compare_with_libsvm(SVC(max_iter=3), *classes(100)).agree


@pytest.mark.parametrize("kind", [SVC, NuSVC])
def test_class_weights_string_labels_and_probabilities(kind):
    X, y = classes(150, n_classes=3)
    estimator = kind(class_weight="balanced", probability=True)
    assert compare_with_libsvm(estimator, X, np.array(["b", "c", "a"])[y]).agree


def test_very_wide_sparse_data_is_left_unchanged():
    X, y = classes(60, density=0.6)
    X = sp.csr_array(X)
    X = sp.csr_array((X.data, X.indices.astype(np.int64) << 28, X.indptr), shape=(60, 2**31))
    before = X.copy()
    assert compare_with_libsvm(SVC(gamma=0.2), X, y, X[:9]).agree
    assert_array_equal(X.indices, before.indices, strict=True)
    assert_array_equal(X.data, before.data)


def test_the_table():
    result = pickle.loads(pickle.dumps(compare_with_libsvm(SVC(), *classes(60))))
    lines = str(replace(result, equal_predictions=0.99999)).splitlines()
    assert lines[0].split() == ["mltk", "LIBSVM"]
    objectives = [float(word) for word in lines[3].split()[-2:]]
    assert objectives == pytest.approx([result.objective["mltk"], result.objective["libsvm"]])
    assert lines[-2].endswith(" 99.99%")
    assert lines[-1] == "mltk and LIBSVM agree within the tolerance, 0.001."


def test_a_pipeline_gives_both_solvers_the_output_of_its_steps():
    X, y = classes(120)
    X, y, X_test = 50 * X[:80] + 7, y[:80], 50 * X[80:] + 7
    steps = make_pipeline(StandardScaler(), "passthrough", SelectKBest(k=2))
    pipeline = make_pipeline(steps, make_pipeline(None, SVC(C=3, tol=0.1)))
    result = compare_with_libsvm(pipeline, X, y, X_test)
    assert not hasattr(steps[0], "mean_")
    rows, test_rows = steps.fit_transform(X, y), steps.transform(X_test)
    expected = compare_with_libsvm(SVC(C=3, tol=0.1), rows, y, test_rows)
    assert (result.objective, result.decision_gap) == (expected.objective, expected.decision_gap)
    with pytest.raises(TypeError, match=r"not a sklearn\..*SelectKBest"):
        compare_with_libsvm(steps, X, y)


def test_a_sampler_changes_only_the_training_rows():
    imblearn = pytest.importorskip("imblearn")
    X, y = classes(120)
    sampler = imblearn.FunctionSampler(func=lambda X, y: (X[:40], y[:40]))
    result = compare_with_libsvm(imblearn.pipeline.make_pipeline(sampler, SVC(tol=0.1)), X, y)
    expected = compare_with_libsvm(SVC(tol=0.1), X[:40], y[:40], X)
    assert (result.objective, result.decision_gap) == (expected.objective, expected.decision_gap)


@pytest.mark.parametrize("name", ESTIMATORS)
def test_the_global_random_state_is_left_alone(name):
    before = pickle.dumps(np.random.get_state())  # noqa: NPY002
    compare_with_libsvm(getattr(mltk.svm, name)(), *task(name, 40))
    assert pickle.dumps(np.random.get_state()) == before  # noqa: NPY002


@pytest.mark.parametrize("kernel", ["laplacian", "chi2"])
def test_the_kernels_that_libsvm_lacks_are_refused_but_can_be_checked(kernel):
    X = sp.random_array((80, 300), density=0.03, format="csr", random_state=0)
    y = np.arange(80) % 2
    with pytest.raises(ValueError, match=f"LIBSVM has no kernel '{kernel}'"):
        compare_with_libsvm(make_pipeline(SVC(kernel=kernel)), X, y)
    K = pairwise_kernels(X.toarray(), metric=kernel, gamma=0.3)
    fitted = sklearn.svm.SVC(kernel="precomputed", gamma=0.3, tol=0.2).fit(K, y)
    expected = np.r_[kkt_violations(fitted, K, y), dual_objectives(fitted, K, y)]
    fitted.kernel = kernel
    wide = sp.csr_array((X.data, X.indices.astype(np.int64) << 22, X.indptr), shape=(80, 2**31))
    for rows in (X.toarray(), X, wide):
        figures = np.r_[kkt_violations(fitted, rows, y), dual_objectives(fitted, rows, y)]
        assert figures == pytest.approx(expected)


def test_the_checker_refuses_a_model_without_a_dual_solution():
    X, y = classes(30)
    with pytest.raises(TypeError, match="which a LinearSVC does not have"):
        kkt_violations(sklearn.svm.LinearSVC().fit(X, y), X, y)


def test_bad_arguments():
    X, y = classes(30, n_classes=3)
    with pytest.raises(TypeError, match=r"needs an estimator of mltk\.svm"):
        compare_with_libsvm(sklearn.svm.SVC(), X, y)
    with pytest.raises(ValueError, match="has 2 features"):
        compare_with_libsvm(SVC(), X, y, X[:, :2])
    with pytest.raises(ValueError, match="requires y"):
        compare_with_libsvm(SVC(), X)
    with pytest.raises(ValueError, match="no weight"):
        compare_with_libsvm(SVC(class_weight={0: 0}), X, y)
