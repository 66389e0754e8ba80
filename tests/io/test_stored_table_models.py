"""Models that released versions trained on tables must keep their meaning. Never regenerate them.

Each folder holds the output of the commands in its `README.md`.
"""

from pathlib import Path

import pytest

from mltk.cli import main

STORED = Path(__file__).parents[1] / "stored" / "tables"


@pytest.mark.parametrize("version", ["0.2.0"])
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
