"""The command on CSV tables and with --scale, with scikit-learn's pipeline as the oracle."""

import csv
import io
from pathlib import Path

import numpy as np
import pytest
import sklearn.svm
from command_line import attempt, run
from libsvm_oracle import TYPES, as_rows, problem, write_data
from numpy.testing import assert_allclose
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from mltk.io import load_libsvm_model

NAMES = np.array(["pear", "äpfel", "fig #1"])
UNITS = np.array([1, 1e3, 1e-3, 20])


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_table(path, **columns):
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])


def read_table(path, separator=","):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.reader(file, delimiter=separator))


def tables_for(name, n_rows=60):
    """Write data.csv, and new.csv with its columns in another order and without labels."""
    X, y, X_test = problem(name, "rbf", labels=(0, 1, 2), n_rows=n_rows)
    X, X_test, y = UNITS * (X + 5), UNITS * (X_test + 5), NAMES[y] if "SVC" in name else y
    write_table("data.csv", a=X[:, 0], kind=y, b=X[:, 1], c=X[:, 2], d=X[:, 3])
    d, c, b, a = X_test.T[::-1]
    write_table("new.csv", d=d, note=["x, y"] * len(a), c=c, b=b, a=a)
    return X, y, X_test


def oracle(name, **settings):
    svm = getattr(sklearn.svm, name)(**{"gamma": 0.25, "tol": 1e-7} | settings)
    return make_pipeline(MinMaxScaler((-1, 1)), svm)


@pytest.mark.parametrize("name", TYPES)
def test_a_scaled_table_predicts_as_the_pipeline_does(name):
    X, y, X_test = tables_for(name)
    label = "--ignore kind" if name == "OneClassSVM" else "--label kind"
    options = f"-s {TYPES.index(name)} {label} --scale"
    run(f"train {options} -e 1e-7 data.csv model")
    assert run("predict new.csv model out.csv") == ""
    [header], *rows = read_table("out.csv")
    assert header == ("prediction" if name == "OneClassSVM" else "kind")
    expected = oracle(name).fit(X, y).predict(X_test)
    if "SVR" in name:
        assert_allclose(np.ravel(rows).astype(float), expected, atol=1e-4)
    else:
        assert np.ravel(rows).tolist() == expected.astype(str).tolist()
    assert "agree within" in run(f"compare {options} data.csv new.csv")
    with pytest.raises(ValueError, match="only `mltk predict` can use it"):
        load_libsvm_model("model")


def test_scaling_never_sees_a_held_out_row():
    X, y, _ = tables_for("SVR", n_rows=12)
    error = np.mean((cross_val_predict(oracle("SVR"), X, y, cv=LeaveOneOut()) - y) ** 2)
    scaler, svm = oracle("SVR")
    leaked = cross_val_predict(svm, scaler.fit_transform(X), y, cv=LeaveOneOut())
    assert np.mean((leaked - y) ** 2) != pytest.approx(error, rel=1e-3)
    options = "-s 3 -e 1e-7 -v 12 --scale --label kind data.csv"
    assert float(run(f"train {options}").split()[6]) == pytest.approx(error, rel=1e-4)
    out = run(f"grid -log2c 0,0,1 -log2g -2,-2,1 --model best {options}")
    assert float(out.split()[-1]) == pytest.approx(error, rel=1e-4)
    run("train -s 3 -e 1e-7 --scale --label kind data.csv model")
    assert Path("best").read_text() == Path("model").read_text()


def test_scaling_keeps_sparse_rows_sparse_and_their_distances_right():
    X, y, X_test = problem("SVR", "rbf")
    X, X_test = (UNITS * each * (each > 0.5) for each in (X, X_test))
    write_data("data", as_rows(X), y)
    write_data("test", [row | {9: 4.0} for row in as_rows(X_test)])  # constant in training
    run("train -s 3 -e 1e-7 --scale data model")
    run("predict test model out")
    assert_allclose(np.loadtxt("out"), oracle("SVR").fit(X, y).predict(X_test), atol=1e-4)
    assert Path("model").read_text().split("\nSV\n")[1].count(":") <= np.count_nonzero(X)


def test_weights_and_probabilities_go_by_the_labels_text():
    X, y, X_test = tables_for("SVC")
    run("train -e 1e-7 -b 1 -w 'fig #1' 9 --scale --label kind data.csv model")
    expected = oracle("SVC", class_weight={"fig #1": 9}).fit(X, y).predict(X_test)
    run("predict -q new.csv model out")
    assert np.ravel(read_table("out")[1:]).tolist() == expected.tolist()
    run("predict -b 1 new.csv model out.tsv")
    (_, *header), *rows = read_table("out.tsv", "\t")
    assert header == sorted(f"P({name})" for name in NAMES)
    for label, *chances in rows:
        assert header[np.argmax(np.array(chances, float))] == f"P({label})"
        assert sum(map(float, chances)) == pytest.approx(1, abs=1e-5)


def test_the_score_is_over_the_rows_that_have_a_label():
    write_table("data.csv", x=[0, 1], kind=["no", "yes"])
    run("train --label kind data.csv model")
    write_table(
        "new.csv", x=[0, 1, 1, 1], kind=["no", "", "no", "other"], truth=["no"] + ["yes"] * 3
    )
    assert "(1/3)" in run("predict new.csv model out")
    assert "(4/4)" in run("predict --label truth new.csv model out")
    assert "no column 'absent'" in attempt("predict --label absent new.csv model out").err


@pytest.mark.parametrize(
    ("labels", "written"),
    [
        (["+1", "-1.0"], "1\n-1\n"),
        (["007", "7"], "007\n7\n"),
        (["=1+1", "@SUM(A1)"], "'=1+1\n'@SUM(A1)\n"),
        (["+", "-x"], "'+\n'-x\n"),
        (["a;=1", 'two\n"lines"'], '"a;=1"\n"two\n""lines"""\n'),
    ],
)
def test_labels_come_back_as_text_that_a_spreadsheet_will_not_run(labels, written, monkeypatch):
    write_table("data.csv", **{"x": [0, 1], "=kind": labels})
    run("train --label =kind data.csv model")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"\xef\xbb\xbfx\r\n0\r\n1")))
    assert run("predict - model -") == "'=kind\n" + written


def test_a_mark_for_a_missing_label_gets_a_warning():
    write_table("data.csv", x=[0, 1, 2], kind=["a", "b", "NA"])
    assert "The label 'NA' counts as a class" in attempt("train --label kind data.csv").err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train data.csv", "name its labels with --label COLUMN"),
        (
            "train --label b data.csv",
            "line 2: 'u' in column 'kind' is not a finite number. To train",
        ),
        ("train --label b --ignore kind data.csv", "line 3: a class label must be an integer or"),
        ("train -s 3 --label kind data.csv", "line 2: 'u' in column 'kind' is not a finite number"),
        ("predict data.csv plain.model out", "needs a model that was trained on a table"),
        ("predict plain.csv table.model out", "there is no column 'a'"),
    ],
)
def test_a_mistake_names_its_cause(line, message):
    write_table("data.csv", a=[0, 1], b=[1, 2.5], kind=["u", "v"])
    Path("plain.csv").write_text("1 1:0\n2 1:1\n")  # LIBSVM's format, whatever its name
    run("train plain.csv plain.model")
    run("train --label kind data.csv table.model")
    status, _, err = attempt(line)
    assert status == 1
    assert message in err
