"""Pickles of the linear estimators that releases wrote still open, and give what they gave then.

To store a new version's, run this file. Never regenerate an older folder.
"""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

import mltk
from mltk.svm import LinearSVC, LinearSVR

STORED = Path(__file__).parents[2] / "stored" / "linear"
PICKLES = sorted(STORED.glob("*/*.pickle"))
X = np.sin(np.arange(90).reshape(30, 3) ** 2)
LABELS, TARGETS = X.argmax(axis=1), X.sum(axis=1) + 1


def outputs(model):
    methods = [name for name in ("decision_function", "predict") if hasattr(model, name)]
    fitted = {name: getattr(model, name) for name in ("duality_gap_", "fit_status_", "n_iter_")}
    found = {name: getattr(model, name)(X) for name in methods} | fitted
    return {name: np.asarray(value).tolist() for name, value in found.items()}


def fitted_models():
    return {
        "LinearSVC": LinearSVC(intercept_scaling=3, warm_start=True).fit(X, LABELS),
        "LinearSVC-sparsified": LinearSVC("l1", fit_intercept=False).fit(X, LABELS > 0).sparsify(),
        "LinearSVC-crammer-singer": LinearSVC(multi_class="crammer_singer").fit(X, LABELS),
        "LinearSVR": LinearSVR(epsilon=0.1).fit(X, TARGETS),
    }


@pytest.mark.parametrize("version", ["0.2.0", "0.3.0"])
def test_every_release_is_there(version):
    assert {path.stem for path in PICKLES if path.parent.name == version} == set(fitted_models())


@pytest.mark.parametrize("path", PICKLES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_stored_estimator_predicts_clones_and_fits_again(path):
    model = pickle.loads(path.read_bytes())
    expected, found = json.loads(path.with_name("expected.json").read_text()), outputs(model)
    for name, values in expected[path.stem].items():
        assert_allclose(np.array(found[name], float), np.array(values, float), atol=1e-12)
    assert repr(clone(model)) == repr(model)
    assert model.fit(X, LABELS).fit_status_ == 0


if __name__ == "__main__":
    folder, models = STORED / mltk.__version__, fitted_models()
    folder.mkdir(parents=True)
    for name, model in models.items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(model))
    expected = {name: outputs(model) for name, model in models.items()}
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")
