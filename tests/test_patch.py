"""`patch_sklearn` swaps the names in `sklearn.svm`, and nothing else."""

import pickle

import pytest
import sklearn.svm
from shipping_cases import NEW, X, fit, labels

import mltk.svm
from mltk import patch_sklearn, unpatch_sklearn
from mltk.compare import compare_with_libsvm
from mltk.io import from_sklearn, to_sklearn

REAL = {name: getattr(sklearn.svm, name) for name in mltk.svm.__all__ if name != "compress"}


@pytest.fixture(autouse=True)
def restore():
    yield
    unpatch_sklearn()


def patched_names():
    names = {name for name, real in REAL.items() if getattr(sklearn.svm, name) is not real}
    assert all(getattr(sklearn.svm, name) is getattr(mltk.svm, name) for name in names)
    return names


def test_either_call_may_be_repeated(capsys):
    for call, expected in ((patch_sklearn, set(REAL)), (unpatch_sklearn, set())):
        for _ in range(2):
            call()
            assert patched_names() == expected
    assert capsys.readouterr() == ("", "")


def test_chosen_names(capsys):
    patch_sklearn(["svc", "NuSVR"], verbose=True)
    assert patched_names() == {"SVC", "NuSVR"}
    assert "SVC, NuSVR" in capsys.readouterr().err
    unpatch_sklearn("SVC")
    with pytest.raises(ValueError, match="no 'KMeans'"):
        patch_sklearn(["SVR", "KMeans"])
    assert patched_names() == {"NuSVR"}


def test_pickles_keep_their_classes():
    model = fit(sklearn.svm.SVC())
    stored = pickle.dumps(model)
    patch_sklearn()
    assert type(pickle.loads(stored)) is REAL["SVC"]
    assert (pickle.loads(stored).predict(NEW) == model.predict(NEW)).all()
    assert pickle.dumps(model) == stored
    ours = pickle.dumps(fit(sklearn.svm.SVC()))
    unpatch_sklearn()
    assert type(pickle.loads(ours)) is mltk.svm.SVC


def test_conversion_and_comparison_reach_the_real_classes(monkeypatch):
    fitted, real_fit = [], REAL["SVC"].fit
    monkeypatch.setattr(REAL["SVC"], "fit", lambda *a, **k: fitted.append(a) or real_fit(*a, **k))
    patch_sklearn()
    converted = to_sklearn(fit(sklearn.svm.SVC()))
    assert type(converted) is REAL["SVC"]
    assert type(from_sklearn(converted)) is mltk.svm.SVC
    assert not fitted
    compare_with_libsvm(sklearn.svm.SVC(), X, labels(2))
    assert fitted
