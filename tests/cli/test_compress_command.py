from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from command_line import Terminal, attempt, run
from sklearn.datasets import dump_svmlight_file, make_moons

from mltk.io import load_model

X, y = make_moons(600, noise=0.3, random_state=0)
LABELS = 7 - 2 * y - (X[:, 0] > 0.5)


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dump_svmlight_file(X, LABELS, "rows.txt", zero_based=False)


@pytest.mark.parametrize("flags", ["-b 1", "--scale", "-s 2 -n 0.2"])
def test_a_small_model_predicts_nearly_the_same(flags):
    run(f"train -q {flags} rows.txt full")
    assert run("compress --vectors 20 rows.txt full small").startswith("Kept 20 of ")
    for name in ("full", "small"):
        run(f"predict {flags if '-b' in flags else ''} rows.txt {name} {name}.txt")
    old, new = (np.loadtxt(f"{name}.txt", skiprows=1, ndmin=2) for name in ("full", "small"))
    assert np.mean(old[:, 0] != new[:, 0]) < 0.02
    assert abs(old - new)[:, 1:].sum(axis=1).mean() < 0.05


def test_a_table_keeps_its_columns_and_scaling():
    table = pd.DataFrame({"a": 50 * X[:, 0], "kind": np.array(["p", "q"])[y], "t": 900 * X[:, 1]})
    table.to_csv("table.csv", index=False)
    table.drop(columns="t").to_csv("new.csv", index=False)
    run("train -q --label t table.csv full")
    status, out, err = attempt("compress new.csv full small", Terminal)
    assert status == 0
    assert "compressing: 100%" in err
    assert "of the predictions' variance" in out
    full, small = load_model("full"), load_model("small")
    assert small[-1].n_support_[0] < full[-1].n_support_[0] / 10
    old, new = full.predict(table), small.predict(table)
    assert np.mean((old - new) ** 2) < 0.015 * old.var()


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("rows.txt linear small", 1, "this one is 'linear'"),
        ("rows.txt full full", 2, "named twice"),
        ("--vectors 3 rows.txt full small", 1, "keep at least 4"),
        ("--vectors 9 --max-change 0.1 rows.txt full small", 2, "not allowed with"),
    ],
)
def test_mistakes_write_nothing(words, status, message):
    run("train -q rows.txt full")
    run("train -q -t 0 rows.txt linear")
    result = attempt(f"compress {words}")
    assert result.status == status
    assert message in result.err
    assert not Path("small").exists()
