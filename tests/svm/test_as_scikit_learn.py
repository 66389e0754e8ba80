"""Code that was written for scikit-learn's classes, and their subclasses, takes mltk's."""

import pickle

import pytest
import scipy.sparse as sp
import sklearn.svm
from numpy.testing import assert_allclose, assert_array_equal
from shipping_cases import NEW, TARGETS, X, fit
from sklearn.base import clone

from mltk import svm

NAMES = ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM", "LinearSVC", "LinearSVR"]
METHODS = ["predict", "decision_function", "score_samples", "predict_proba", "predict_log_proba"]

each_estimator = pytest.mark.parametrize("name", NAMES)


def assert_same(found, expected, rows=NEW):
    for method in (each for each in METHODS if hasattr(expected, each)):
        a, b = (getattr(each, method)(rows) for each in (found, expected))
        assert_allclose(a, b, atol=1e-9) if a.dtype.kind == "f" else assert_array_equal(a, b)


@each_estimator
def test_an_estimator_is_an_instance_of_its_namesake_alone(name):
    ours = getattr(svm, name)()
    assert [each for each in NAMES if isinstance(ours, getattr(sklearn.svm, each))] == [name]
    assert not isinstance(getattr(sklearn.svm, name)(), type(ours))


@each_estimator
def test_no_solver_and_no_deprecation_of_scikit_learn_is_reached(name, monkeypatch):
    for solver in ("libsvm", "libsvm_sparse", "liblinear"):
        monkeypatch.setattr(f"sklearn.svm._base.{solver}", None)
    model = getattr(svm, name)()
    if "probability" in model.get_params():
        model.set_params(probability=True)
    fit(model)
    found = {each: getattr(model, each, None) for each in dir(model)}  # a warning is an error
    modules = {getattr(value, "__module__", None) or "" for value in found.values()}
    assert not [each for each in modules if each.startswith("sklearn.svm")]
    assert_same(pickle.loads(pickle.dumps(model)), model, sp.csr_array(NEW))


@each_estimator
def test_a_subclass_may_use_any_private_name_without_the_prefix(name):
    model = fit(getattr(svm, name)(warm_start=True))
    theirs = {*dir(getattr(sklearn.svm, name)), "_abc_impl"}
    private = [each for each in set(dir(model)) - theirs if each.startswith("_")]
    assert [each for each in private if not each.startswith(("_mltk_", "__"))] == []


def test_a_linear_subclass_may_have_a_kernel():
    class Mapped(svm.LinearSVR):
        kernel = "its own"

    assert_same(Mapped().fit(X, TARGETS), svm.LinearSVR().fit(X, TARGETS))


@pytest.mark.filterwarnings("ignore::FutureWarning", "ignore:Liblinear failed")
@pytest.mark.parametrize("sparse", [False, True])
@each_estimator
def test_a_subclass_pickled_before_the_patch_opens_under_it(name, sparse, monkeypatch):
    def define(module):
        kind = type("Mine", (getattr(module, name),), {"__module__": __name__})
        monkeypatch.setitem(globals(), "Mine", kind)
        return kind

    before = define(sklearn.svm)(**{"probability": True} if name == "SVC" else {})
    unfitted, before._kernel = pickle.dumps(before), "its own"
    stored = pickle.dumps(fit(before, sparse=sparse))
    kind = define(svm)
    after = pickle.loads(stored)
    assert (type(after), after._kernel) == (kind, "its own")
    assert_same(after, before)
    assert_same(pickle.loads(pickle.dumps(after)), before)
    assert clone(after).get_params() == pickle.loads(unfitted).get_params()
    assert fit(after).fit_status_ == fit(pickle.loads(unfitted)).fit_status_ == 0
