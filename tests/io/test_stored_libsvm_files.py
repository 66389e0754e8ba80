"""Files that released versions wrote must keep their meaning. Never regenerate them.

Each folder holds the output of the commands in its `README.md`.
"""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_svmlight_file

from mltk.cli import main
from mltk.io import load_libsvm_model

STORED = Path(__file__).parents[1] / "stored" / "libsvm"
pytestmark = pytest.mark.parametrize("version", ["0.1.0"])


def test_the_range_file_scales_as_it_did(version, capsys):
    folder = STORED / version
    assert main(["scale", "-r", str(folder / "range"), str(folder / "test")]) == 0
    assert capsys.readouterr().out == (folder / "test.scaled").read_text()


def test_the_models_predict_as_libsvm_did(version):
    folder = STORED / version
    X, _ = load_svmlight_file(folder / "test.scaled", zero_based=False)
    model = load_libsvm_model(folder / "c_svc.model")
    assert_array_equal(model.predict(X), np.loadtxt(folder / "c_svc.labels"))
    header, *rows = (folder / "c_svc.probabilities").read_text().splitlines()
    order = np.argsort([int(label) for label in header.split()[1:]])
    assert_allclose(model.predict_proba(X), np.loadtxt(rows)[:, 1:][:, order], rtol=1e-5)
    model = load_libsvm_model(folder / "nu_svr.model")
    assert_allclose(model.predict(X), np.loadtxt(folder / "nu_svr.values"), atol=1e-12)
