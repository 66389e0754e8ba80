"""Files that released versions wrote still open, and give the outputs that they gave then."""

import json
import pickle
from pathlib import Path

import pytest
from nn_stored import X, new_run
from numpy.testing import assert_allclose

from mltk import nn

STORED = Path(__file__).parents[1] / "stored" / "nn"


@pytest.fixture(params=["0.1.0"])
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


def test_a_checkpoint_predicts_and_resumes(folder):
    network, optimizer, batches = new_run()
    nn.load_checkpoint(folder / "run", 1, network, optimizer, batches)
    assert_as_stored(folder, "checkpoint", nn.predict(network, X))
    nn.fit(network, batches, 2, optimizer=optimizer, begin_epoch=1)
    assert_as_stored(folder, "resumed", nn.predict(network, X))
