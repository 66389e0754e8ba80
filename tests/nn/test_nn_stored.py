"""Files that released versions wrote still open, and give the outputs that they gave then."""

import json
import pickle
from pathlib import Path

import pytest
from nn_stored import LABELS, X, new_run, y
from numpy.testing import assert_allclose
from sklearn.base import clone

from mltk import nn

STORED = Path(__file__).parents[1] / "stored" / "nn"


@pytest.fixture(params=["0.1.0", "0.2.0"])
def folder(request):
    return STORED / request.param


def assert_as_stored(folder, name, found):
    assert_allclose(found, json.loads((folder / "expected.json").read_text())[name], atol=1e-5)


@pytest.mark.parametrize(
    ("name", "method"), [("classifier", "predict_proba"), ("regressor", "predict")]
)
def test_a_pickled_estimator_predicts(folder, name, method):
    model = pickle.loads((folder / f"{name}.pickle").read_bytes())
    assert_as_stored(folder, name, getattr(model, method)(X))


@pytest.mark.parametrize(("name", "targets"), [("classifier", y), ("regressor", 10 * y)])
def test_a_pickled_estimator_has_every_parameter_and_trains_on(folder, name, targets):
    model = pickle.loads((folder / f"{name}.pickle").read_bytes())
    defaults = type(model)().get_params()
    for parameter in defaults.keys() & {"alpha", "warm_start", "class_weight"}:
        assert model.get_params()[parameter] == defaults[parameter]
    stored = model.loss_curve_
    assert_allclose(clone(model).fit(X, targets).loss_curve_[:5], stored[:5], rtol=1e-4)
    model.set_params(learning_rate=0.001).partial_fit(X, targets)
    model.set_params(warm_start=True, epochs=3).fit(X, targets)
    assert model.loss_curve_[:-4] == stored
    assert max(model.loss_curve_[-4:]) < min(stored[:10])


def test_a_pickle_continues_with_its_optimizer_state():
    folder = STORED / "0.2.0"
    model = pickle.loads((folder / "multilabel.pickle").read_bytes())
    assert_as_stored(folder, "multilabel", model.predict_proba(X))
    assert_as_stored(folder, "continued", model.partial_fit(X, LABELS).predict_proba(X))


def test_a_checkpoint_predicts_and_resumes(folder):
    network, optimizer, batches = new_run()
    nn.load_checkpoint(folder / "run", 1, network, optimizer, batches)
    assert_as_stored(folder, "checkpoint", nn.predict(network, X))
    nn.fit(network, batches, 2, optimizer=optimizer, begin_epoch=1)
    assert_as_stored(folder, "resumed", nn.predict(network, X))
