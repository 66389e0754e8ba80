"""Models that released versions trained on tables must keep their meaning. Never regenerate them.

Each folder holds the output of the commands in its `README.md`.
"""

import pickle
from pathlib import Path

import pandas as pd
import pytest
from sklearn.datasets import load_svmlight_file
from sklearn.pipeline import Pipeline

from mltk.cli import main
from mltk.io import load_model

STORED = Path(__file__).parents[1] / "stored" / "tables"


@pytest.mark.parametrize("version", ["0.2.0", "0.3.0"])
@pytest.mark.parametrize("label", ["fruit", "price"])
def test_the_models_predict_as_scikit_learn_did(version, label, capsys):
    folder = STORED / version
    assert main(["predict", str(folder / "new.csv"), str(folder / f"{label}.model"), "-"]) == 0
    header, *found = capsys.readouterr().out.splitlines()
    expected = (folder / f"{label}.csv").read_text("utf-8").splitlines()[1:]
    assert header == label
    if label == "price":
        found, expected = [*map(float, found)], pytest.approx([*map(float, expected)], abs=1e-5)
    assert found == expected
    model = load_model(folder / f"{label}.model")
    assert model.predict(pd.read_csv(folder / "new.csv")).tolist() == expected


def pickled(name):
    return Pipeline(pickle.loads((STORED / "0.3.0" / f"{name}.pickle").read_bytes()))


def test_the_pickle_of_a_loaded_table_model_opens():
    new, expected = (pd.read_csv(STORED / "0.3.0" / f"{name}.csv") for name in ("new", "fruit"))
    assert pickled("fruit").predict(new).tolist() == expected["fruit"].tolist()


def test_a_scaled_model_and_its_pickle_open():
    X = load_svmlight_file(STORED.parent / "libsvm" / "0.1.0" / "test", zero_based=False)[0]
    expected = [*map(float, (STORED / "0.3.0" / "scaled.values").read_text().split())]
    for model in (load_model(STORED / "0.3.0" / "scaled.model"), pickled("scaled")):
        assert model.predict(X).tolist() == pytest.approx(expected, abs=1e-5)


def test_version_1_imputes_nothing(tmp_path, capsys):
    (new := tmp_path / "new.csv").write_text("größe,weight\n6.3,\n", "utf-8")
    assert main(["predict", str(new), str(STORED / "0.2.0" / "fruit.model"), "-"]) == 1
    assert "line 2: the cell in column 'weight' is empty" in capsys.readouterr().err
