"""Pickles that released versions wrote still open, and give what they gave then.

To store a new version's, run this file. Never regenerate an older folder.
"""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.base import clone

import mltk
from mltk.io import load_libsvm_model
from mltk.model_selection import SVMSearchCV
from mltk.svm import SVC, SVR, NuSVC, NuSVR, OneClassSVM, compress

STORED = Path(__file__).parents[1] / "stored"
PICKLES = sorted((STORED / "svm").glob("*/*.pickle"))
X = np.sin(np.arange(90).reshape(30, 3) ** 2)
METHODS = ["decision_function", "predict_proba", "score_samples", "predict"]


def outputs(model):
    rows = X @ X.T if getattr(model, "kernel", None) == "precomputed" else X
    return {name: getattr(model, name)(rows).tolist() for name in METHODS if hasattr(model, name)}


def fitted_models():
    labels, targets = X.argmax(axis=1), X.sum(axis=1)
    return {
        "SVC": SVC(probability=True, random_state=0).fit(X, labels),
        "SVC-sparse": SVC(kernel="linear").fit(sp.csr_matrix(X), labels > 0),
        "SVC-precomputed": SVC(kernel="precomputed").fit(X @ X.T, labels),
        "SVC-loaded": load_libsvm_model(STORED / "libsvm" / "0.1.0" / "c_svc.model"),
        "SVC-tanimoto": SVC(kernel="tanimoto").fit(X, labels),
        "SVC-compressed": compress(
            SVC(probability=True, random_state=0).fit(X, labels), X, n_vectors=6, random_state=0
        ),
        "NuSVC": NuSVC(nu=0.3, kernel="poly").fit(X, labels),
        "SVR": SVR().fit(X, targets),
        "NuSVR": NuSVR(kernel="sigmoid", gamma=0.1).fit(X, targets),
        "SVR-laplacian": SVR(kernel="laplacian").fit(X, targets),
        "OneClassSVM": OneClassSVM(nu=0.2).fit(X),
        "SVMSearchCV": SVMSearchCV(SVC(), {"C": [1, 10]}, cv=2).fit(X, labels),
    }


@pytest.mark.parametrize(
    ("version", "lacks"),
    [
        ("0.1.0", {"SVC-tanimoto", "SVC-compressed", "SVR-laplacian"}),
        ("0.2.0", {"SVC-tanimoto", "SVC-compressed"}),
        ("0.3.0", set()),
    ],
)
def test_every_release_is_there(version, lacks):
    stored = {path.stem for path in PICKLES if path.parent.name == version}
    assert stored == fitted_models().keys() - lacks


@pytest.mark.parametrize("path", PICKLES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_stored_estimator_predicts_and_clones(path):
    model = pickle.loads(path.read_bytes())
    found = outputs(model)
    for name, expected in json.loads(path.with_name("expected.json").read_text())[
        path.stem
    ].items():
        assert_allclose(np.array(found[name], float), np.array(expected, float), atol=1e-9)
    assert repr(clone(model)) == repr(model)


def test_a_stored_small_model_keeps_its_record():
    model = pickle.loads((STORED / "svm" / "0.3.0" / "SVC-compressed.pickle").read_bytes())
    assert len(model.support_vectors_) <= 6 < model.compression_["n_vectors_before"]
    assert not hasattr(model, "kkt_violation_")


@pytest.mark.parametrize("model", [SVR(), SVMSearchCV(SVR())], ids=repr)
def test_a_pickle_from_a_newer_release_is_refused(model, monkeypatch):
    with monkeypatch.context() as newer:
        newer.setattr("mltk.svm._pickling.PICKLE_VERSION", 99)
        pickled = pickle.dumps(model)
    with pytest.raises(ValueError, match=r"format version 99.* Upgrade mltk"):
        pickle.loads(pickled)


if __name__ == "__main__":
    folder, models = STORED / "svm" / mltk.__version__, fitted_models()
    folder.mkdir(parents=True)
    for name, model in models.items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(model))
    expected = {name: outputs(model) for name, model in models.items()}
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")
