import re
import runpy
import sys
from pathlib import Path

import joblib
import pytest
from sklearn.datasets import load_digits
from threadpoolctl import threadpool_limits

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.name)
def test_an_example_runs_and_reports_good_accuracies(path, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [path.name])
    with threadpool_limits(1):  # on a busy machine, BLAS threads slow small products severalfold
        runpy.run_path(str(path), run_name="__main__")
    assert min(map(float, re.findall(r"([\d.]+)%", capsys.readouterr().out))) > 95
    for saved in tmp_path.glob("*.joblib"):
        assert joblib.load(saved).score(*load_digits(return_X_y=True)) > 0.95
