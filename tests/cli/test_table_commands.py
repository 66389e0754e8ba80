"""The command on tables and with --scale, with scikit-learn's pipelines as the oracle."""

import csv
import io
import pickle
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn.svm
from command_line import attempt, run
from libsvm_oracle import TYPES, as_rows, problem, write_data
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics
from sklearn.base import clone, is_classifier
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler

import mltk
from mltk.io import load_libsvm_model, load_model

NAMES = np.array(["pear", "äpfel", "fig #1"])
UNITS = np.array([1, 1e3, 1e-3, 20])


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_table(path, **columns):
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])


def tables_for(name, n_rows=60):
    """Write data.csv, and new.csv with its columns in another order and without labels."""
    X, y, X_test = problem(name, "rbf", labels=(0, 1, 2), n_rows=n_rows)
    y = NAMES[y] if "SVC" in name else 1e5 + 3e4 * y
    train, new = (pd.DataFrame(UNITS * (each + 5), columns=[*"abcd"]) for each in (X, X_test))
    for frame in (train, new):
        frame["shade"] = np.resize(["Dark", "light", None, "light"], len(frame))
        frame.loc[::5, "b"] = np.nan
    new.loc[1, "shade"] = "unseen"
    train.assign(id=range(n_rows), kind=y).to_csv("data.csv", index=False, na_rep="?")
    new.iloc[:, ::-1].assign(note="x, y").replace("Dark", " DARK").to_csv("new.csv", index=False)
    return train, y, new


def oracle(name, **settings):
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    one_hot = OneHotEncoder(handle_unknown="ignore")
    columns = make_column_transformer((numbers, [*"abcd"]), (one_hot, ["shade"]))
    svm = getattr(sklearn.svm, name)(**{"gamma": 0.2, "tol": 1e-7} | settings)
    if "SVR" in name:
        svm = TransformedTargetRegressor(svm, transformer=StandardScaler())
    return make_pipeline(columns, svm)


def predictions(line="new.csv model"):
    run(f"predict -q {line} out.csv")
    return pd.read_csv("out.csv").iloc[:, 0].to_numpy()


def assert_same(found, expected):
    if np.asarray(expected).dtype.kind == "f":
        assert_allclose(found, expected, rtol=1e-5)
    else:
        assert_array_equal(found, expected)


def figure(name, text):
    return float(re.search(rf"{re.escape(name)} = ([-\d.e+]+)", text)[1])


@pytest.mark.parametrize("name", TYPES)
def test_a_table_predicts_as_the_pipeline_does_in_the_command_and_in_python(name):
    train, y, new = tables_for(name)
    options = "--ignore kind" if name == "OneClassSVM" else "--label kind"
    options += f" -s {TYPES.index(name)}" * (name not in ("SVC", "SVR"))
    assert "Left out: 'id' (an identifier)" in run(f"train {options} -e 1e-7 data.csv model")
    expected = oracle(name).fit(train, y).predict(new)
    assert_same(predictions(), expected)
    assert list(pd.read_csv("out.csv")) == ["prediction" if name == "OneClassSVM" else "kind"]
    model = pickle.loads(stored := pickle.dumps(load_model("model")))
    assert b"mltk.io._" not in stored
    assert_same(model.predict(pd.read_csv("new.csv")), expected)
    assert is_classifier(model) == ("SVC" in name)
    assert len(clone(model).fit(train, y).predict(new)) == len(new)
    assert "agree within" in run(f"compare {options} data.csv new.csv")
    with pytest.raises(ValueError, match="use load_model"):
        load_libsvm_model("model")


@pytest.mark.parametrize("name", ["SVC", "SVR", "OneClassSVM"])
def test_the_exported_graph_does_the_whole_job(name):
    onnxruntime = pytest.importorskip("onnxruntime")
    pytest.importorskip("skl2onnx")
    tables_for(name)
    for path in ("data.csv", "new.csv"):
        frame = pd.read_csv(path)
        frame.assign(day=pd.date_range("1970-01-11", periods=len(frame))).to_csv(path, index=False)
    options = "--ignore kind" if name == "OneClassSVM" else "--label kind"
    run(f"train -s {TYPES.index(name)} {options} -b 1 data.csv model")
    assert "Input 'day': float64, in days since 1970" in run("export model graph.onnx")
    new = pd.read_csv("new.csv").fillna({"shade": "NA"}).assign(day=10.0 + np.arange(len(frame)))
    session = onnxruntime.InferenceSession("graph.onnx")
    feeds = {each.name: new[[each.name]].to_numpy() for each in session.get_inputs()}
    assert_same(session.run(None, feeds)[0].ravel(), predictions())
    run("export -q model graph.onnx")
    assert "not a graph file" in attempt("export model new.csv").err


@pytest.mark.parametrize("first_index", [0, 1])
@pytest.mark.parametrize("options", ["", "--scale"])
def test_a_model_of_libsvms_rows_loads_and_exports(options, first_index):
    X, y, X_test = problem("SVR", "rbf")
    write_data("data", as_rows(UNITS * X, first_index=first_index), y)
    write_data("test", as_rows(X_test := UNITS * X_test, first_index=first_index))
    run(f"train -s 3 {options} data model")
    run("predict test model out")
    model = load_model("model")
    assert_allclose(model.predict(pd.DataFrame(X_test, columns=[*"abcd"])), np.loadtxt("out"))
    with pytest.raises(ValueError, match="X has 3 features"):
        model.predict(X_test[:, 1:])
    pytest.importorskip("skl2onnx")
    run("export model graph.onnx")
    session = pytest.importorskip("onnxruntime").InferenceSession("graph.onnx")
    assert_allclose(session.run(None, {"X": X_test})[0].ravel(), np.loadtxt("out"))


def test_the_error_that_is_free_is_in_the_targets_units():
    train, y, new = tables_for("SVR")
    run("train -e 1e-7 -p 9000 --label kind data.csv model")
    assert_same(predictions(), oracle("SVR", epsilon=9000 / y.std()).fit(train, y).predict(new))


def test_without_scaling_a_table_is_trained_as_its_numbers_are():
    X, y, X_test = problem("SVR", "rbf")
    write_table("data.csv", **dict(zip("abcd", X.T, strict=True)), y=9 * y)
    write_table("new.csv", **dict(zip("abcd", X_test.T, strict=True)))
    run("train --no-scale -e 1e-7 --label y data.csv model")
    expected = sklearn.svm.SVR(gamma=0.25, tol=1e-7).fit(X, 9 * y).predict(X_test)
    assert_allclose(predictions(), expected, atol=1e-4)


def test_no_transformer_sees_a_held_out_row():
    train, y, _ = tables_for("SVR", n_rows=12)
    columns, svm = oracle("SVR")
    svm = svm.regressor.set_params(C=2 * y.std(), epsilon=y.std() / 10)
    values = cross_val_predict(make_pipeline(columns, svm), train, y, cv=LeaveOneOut())
    leaked = cross_val_predict(svm, columns.fit_transform(train), y, cv=LeaveOneOut())
    error = np.mean((values - y) ** 2)
    assert np.mean((leaked - y) ** 2) != pytest.approx(error, rel=3e-4)
    options = "-e 1e-7 --label kind data.csv"
    out = run(f"train -v 12 -c 2 {options}")
    assert figure("Mean squared error", out) == pytest.approx(error, rel=1e-4)
    assert figure("R^2", out) == pytest.approx(metrics.r2_score(y, values), abs=1e-3)
    assert figure("mean: RMSE", out) == pytest.approx(y.std(), rel=1e-4)
    *lines, last = run(f"grid -v 12 -log2c 1,1,1 -log2g null --model best {options}").splitlines()
    assert lines == out.splitlines()
    assert last.split()[0] == "2.0"
    assert float(last.split()[1]) == pytest.approx(error, rel=1e-4)
    run(f"train -c 2 {options} model")
    assert Path("best").read_text() == Path("model").read_text()


def test_scaling_keeps_sparse_rows_sparse_and_their_distances_right():
    X, y, X_test = problem("SVR", "rbf")
    X, X_test = (UNITS * each * (each > 0.5) for each in (X, X_test))
    write_data("data", as_rows(X), y)
    write_data("test", [row | {9: 4.0} for row in as_rows(X_test)])  # constant in training
    run("train -s 3 -e 1e-7 --scale data model")
    run("predict test model out")
    scaled = make_pipeline(MinMaxScaler((-1, 1)), sklearn.svm.SVR(gamma=0.25, tol=1e-7))
    assert_allclose(np.loadtxt("out"), scaled.fit(X, y).predict(X_test), atol=1e-4)
    assert Path("model").read_text().split("\nSV\n")[1].count(":") <= np.count_nonzero(X)


def test_many_categories_stay_sparse_and_the_rare_ones_are_pooled_with_the_unseen():
    towns = [f"town {k // 3}" for k in range(90)] + ["rare"]
    write_table("data.csv", town=towns, y=[k // 3 % 2 for k in range(91)])
    run("train -c 9 --label y data.csv model")
    model, new = load_model("model"), pd.DataFrame({"town": ["rare", "unseen", "Town 0", "town 1"]})
    assert model[0].transform(new).nnz == 2
    new.to_csv("new.csv", index=False)
    assert (
        run("predict new.csv model out") == "2 cell(s) of 'town' count as rare: 'rare', 'unseen'.\n"
    )
    assert model.predict(new)[2:].tolist() == [0, 1]


@pytest.mark.parametrize(
    ("flags", "weights"),
    [("-w 'FIG #1' 9", {"fig #1": 9}), ("-w balanced", "balanced"), ("-wbalanced", "balanced")],
)
def test_weights_and_probabilities_go_by_the_labels_text(flags, weights):
    train, y, new = tables_for("SVC")
    y[:30] = "pear"
    train.assign(kind=y).to_csv("data.csv", index=False)
    run(f"train -e 1e-7 -b 1 --label kind {flags} data.csv model")
    assert_same(predictions(), oracle("SVC", class_weight=weights).fit(train, y).predict(new))
    run("predict -b 1 new.csv model out.tsv")
    chances = pd.read_csv("out.tsv", sep="\t", index_col="kind")
    assert list(chances) == sorted(f"P({name})" for name in NAMES)
    assert chances.idxmax(axis=1).tolist() == [f"P({label})" for label in chances.index]
    assert_allclose(chances, load_model("model").predict_proba(new), atol=1e-5)


def test_the_figures_are_over_the_rows_that_have_a_label():
    write_table("data.csv", x=[0, 1], kind=["no", "yes"])
    run("train --label kind data.csv model")
    kind, truth = ["no", "NA", "NO", "other", "yes"], ["no"] + ["yes"] * 4
    write_table("new.csv", x=[0, 1, 1, 1, 1], kind=kind, truth=truth)
    assert run("predict new.csv model out").splitlines()[:8] == [
        "Accuracy = 50% (2/4) (classification)",
        "Balanced accuracy = 50%",
        "Always guessing 'no': accuracy = 50%, balanced accuracy = 33.33%",
        "Confusion matrix, with a row per true class and a column per predicted one:",
        "             '(other)'  'no'  'yes'",
        "  '(other)'          0     0      1",
        "       'no'          0     1      1",
        "      'yes'          0     0      1",
    ]
    assert "(5/5)" in run("predict --label truth new.csv model out")
    assert "no column 'absent'" in attempt("predict --label absent new.csv model out").err


@pytest.mark.parametrize("name", ["SVC", "SVR"])
def test_a_model_no_better_than_guessing_says_so(name):
    train, y, _ = tables_for(name, n_rows=120)
    for flags in ("-v 3", ""):
        assert "no better" not in run(f"train {flags} --label kind data.csv")
    assert "no better than guessing" in run("train -c 1e-6 --label kind data.csv")
    train.assign(kind=np.random.default_rng(0).permutation(y)).to_csv("data.csv", index=False)
    assert "Try 'mltk grid --adaptive'" in run("train -v 3 --label kind data.csv")


def test_every_row_keeps_its_place_and_its_kept_cells():
    write_table("data.csv", x=[0, 1, 1.5], kind=["no", "yes", "yes"])
    run("train --label kind data.csv model")
    Path("new.csv").write_text("ticket,x,kind\n007,0.00,\n\n,,\nNA,NA,no\n=1,1,\n,NA,\n,,\n\n")
    assert attempt("predict --keep ticket --keep x --keep kind new.csv model -").out == (
        "ticket,x,kind,predicted kind\n007,0.00,,no\n,,,\n,,,\nNA,NA,no,yes\n'=1,1,,yes\n,NA,,yes\n"
    )
    assert attempt("predict new.csv model -").out == 'kind\nno\n""\n""\nyes\nyes\nyes\n'


def test_a_table_without_a_header_needs_the_flag_once():
    Path("data").write_text("a 0.5 7\nb 1.5 8\na 0.6 7\nb 1.4 8\n")
    run("train --no-header --label 1 data model")
    Path("new").write_text("1.5 8\n0.5 7\n")
    assert run("predict new model -") == "1\nb\na\n"
    for path in ("data", "new"):
        frame = pd.read_csv(path, sep=" ", header=None)
        assert_same(load_model("model").predict(frame), predictions(f"{path} model"))


@pytest.mark.parametrize(
    ("labels", "written"),
    [
        (["+1", "-1.0"], "1\n-1\n"),
        (["007", "7"], "007\n7\n"),
        (["TRUE", "FALSE"], "TRUE\nFALSE\n"),
        (["=1+1", "@SUM(A1)"], "'=1+1\n'@SUM(A1)\n"),
        (["+", "-x"], "+\n'-x\n"),
        (["a;=1", 'two\n"lines"'], '"a;=1"\n"two\n""lines"""\n'),
    ],
)
def test_labels_come_back_as_text_that_a_spreadsheet_will_not_run(labels, written, monkeypatch):
    write_table("data.csv", **{"x": [0, 1], "=kind": labels})
    run("train --label =kind data.csv model")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"\xef\xbb\xbfx\r\n0\r\n1")))
    assert run("predict - model -") == "'=kind\n" + written


def test_only_a_table_imports_the_code_that_needs_pandas(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(mltk.__file__).parents[1]))
    Path("data").write_text("1 1:0\n2 1:1\n")
    Path("pandas.py").write_text("raise ImportError")  # this hides the installed one
    program = (
        "import sys; from mltk.cli import main\n"
        "sys.exit(main('train --scale data m'.split()) or main('predict data m out'.split()))"
    )
    subprocess.run([sys.executable, "-c", program], check=True, capture_output=True)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train data.csv", "name its labels with --label COLUMN"),
        ("train -s 0 --label b data.csv", "line 3: '2.5' in column 'b' is a fraction"),
        ("train -s 3 --label kind data.csv", "line 2: 'u' in column 'kind' is not a finite number"),
        ("predict data.csv plain.model out", "needs a model that was trained on a table"),
        ("predict --keep a plain.csv plain.model out", "needs a model that was trained on a table"),
        ("predict plain.csv table.model out", "in LIBSVM's format"),
        ("predict --keep id data.csv table.model out", "there is no column 'id'"),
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
