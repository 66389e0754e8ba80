"""`mltk train` and `mltk predict`, with LIBSVM as the oracle."""

import io
import re
from pathlib import Path

import numpy as np
import pytest
from command_line import attempt, run
from libsvm_oracle import KERNELS, TYPES, Model, as_rows, problem, train, write_data
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.svm import SVC, SVR

NUMBER = r"-?\d+(?:\.\d+)?"


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def files_for(name, kernel="rbf", **more):
    """Write `data` and `test`, and return the training rows, their targets and the test rows."""
    X, y, X_test = problem(name, kernel, **more)
    rows, test_rows = (as_rows(each, kernel == "precomputed") for each in (X, X_test))
    write_data("data", rows, y)
    write_data("test", test_rows, y)
    return rows, y, test_rows


def field(path, name):
    return re.search(rf"(?m)^{name} (.*)", Path(path).read_text())[1].split()


def assert_trains_as_libsvm(options, rows, y, test_rows):
    run(f"train -q -e 1e-7 {options} data ours")
    train("theirs", rows, y, f"-e 1e-7 {options}")
    ours, theirs = Model("ours"), Model("theirs")
    assert ours.labels == theirs.labels
    assert_allclose(ours.predict(test_rows)[1], theirs.predict(test_rows)[1], atol=2e-4)
    run("predict test ours out")
    assert_allclose(np.loadtxt("out"), ours.predict(test_rows)[0], rtol=0, atol=1e-10)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("name", TYPES)
def test_every_type_and_kernel(name, kernel):
    options = f"-s {TYPES.index(name)} -t {KERNELS.index(kernel)} -c 2 -n 0.4 -p 0.2 -d 2"
    options += " -g 0.01 -r -0.1" if kernel == "sigmoid" else " -g 0.3 -r 0.5"
    assert_trains_as_libsvm(options, *files_for(name, kernel))


@pytest.mark.parametrize("labels", [(-1, 1), (1, -1), (0, 1), (1, 0), (-1, 1, 0)], ids=str)
def test_the_defaults_and_the_order_of_labels(labels):
    assert_trains_as_libsvm("", *files_for("SVC", labels=labels))
    assert field("ours", "gamma") == ["0.25"]


def test_weights_and_long_names():
    assert_trains_as_libsvm("-w-3 5 -w7 0.5 -w7 0.4 -h 0 -m 1 -t 1", *files_for("SVC"))
    run(
        "train data --weight -3 5 -w+7 0.2 --shrinking 0 --cache-size=1 --kernel polynomial "
        "--type c_svc --tolerance 1e-7 --threads 1"
    )
    assert Path("data.model").read_text() == Path("ours").read_text()
    assert "No row has the label 9" in attempt("train -w9 2 data").err
    assert "applies only to c_svc" in attempt("train -s 3 -w7 2 data").err


@pytest.mark.parametrize(
    "options",
    ["-n 0 -p -1", "-s 1 -c 0", "-s 2 -c -1", "-s 3 -n 7", "-s 4 -p -1", "-t 0 -g -1 -d -2"],
)
def test_a_flag_that_goes_unused_may_have_any_value(options):
    assert_trains_as_libsvm(options, *files_for("SVC"))


def test_an_infinite_cost_gives_the_hard_margin():
    assert_trains_as_libsvm("-c inf -g 2", *files_for("SVC"))


@pytest.mark.parametrize("labels", [(7, -3), (7, -3, 2)], ids=str)
def test_a_class_of_weight_zero_is_never_predicted(labels):
    rows, y, test_rows = files_for("SVC", labels=labels)
    run("train -e 1e-7 -w7 0 data ours")
    train("theirs", rows, y, "-e 1e-7 -w7 0")
    run("predict test ours out")
    assert 7 not in np.loadtxt("out")
    for path in ("ours", "theirs"):
        assert_array_equal(np.loadtxt("out"), Model(path).predict(test_rows)[0])


def test_libsvms_probabilities_for_a_class_of_weight_zero_are_refused():
    rows, y, _ = files_for("SVC", labels=(7, -3, 2))
    train("theirs", rows, y, "-w7 0 -b 1")
    assert "probabilities undefined" in attempt("predict -b 1 test theirs out").err


@pytest.mark.parametrize("offset", [1.7e9, 2.0**46])
@pytest.mark.parametrize("name", ["SVC", "NuSVC", "SVR"])
def test_a_linear_model_far_from_zero_predicts_as_it_does_near_zero(name, offset):
    X, y, X_test = problem(name, "linear")
    X, X_test = (X + offset) - offset, (X_test + offset) - offset
    options = f"-s {TYPES.index(name)} -t 0 -e 1e-5"
    train("theirs", as_rows(X), y, options)
    expected = Model("theirs").predict(as_rows(X_test))[0]
    write_data("data", as_rows(X + offset), y)
    write_data("test", as_rows(X_test + offset))
    run(f"train {options} data ours")
    run("predict test ours out")
    assert_allclose(np.loadtxt("out"), expected, atol=1e-3)
    if offset < 1e10:  # the file is still LIBSVM's
        assert_allclose(Model("ours").predict(as_rows(X_test + offset))[0], expected, atol=1e-3)


def test_rows_without_labels_and_standard_streams(monkeypatch):
    files_for("SVC")
    log = run("train data model")
    run("predict test model out")
    monkeypatch.setattr("sys.stdin", io.StringIO(Path("data").read_text()))
    assert attempt("train - -") == (0, Path("model").read_text(), log)
    monkeypatch.setattr(
        "sys.stdin", io.StringIO(re.sub(r"(?m)^\S+ ", "", Path("test").read_text()))
    )
    assert run("predict - model -") == Path("out").read_text()


def test_a_precomputed_kernel_may_be_permuted_and_subsetted():
    rows, y, test_rows = files_for("SVC", "precomputed")
    write_data("data", rows[::-2], y[::-2])
    assert_trains_as_libsvm("-t 4", rows[::-2], y[::-2], test_rows)


@pytest.mark.parametrize("indices", [(1, 2), (0, 1, 2, 3, 4), (2, 9, 2**31 - 1)], ids=str)
def test_test_files_line_up_whatever_their_indices(indices):
    rows, y, _ = files_for("SVC")
    rng = np.random.default_rng(0)
    test_rows = [{}, *({index: rng.normal() for index in indices} for _ in range(20))]
    write_data("test", test_rows)
    for options in ("", "-s 3"):
        assert_trains_as_libsvm(options, rows, y, test_rows)


def test_index_zero_is_a_feature():
    X, y, X_test = problem("SVR", "rbf")
    rows, test_rows = as_rows(X, first_index=0), as_rows(X_test, first_index=0)
    write_data("data", rows, y)
    write_data("test", test_rows)
    run("train -s 3 -e 1e-7 data model")
    run("predict test model out")
    expected = SVR(gamma=1 / 3, tol=1e-7).fit(X, y).predict(X_test)
    assert_allclose(np.loadtxt("out"), expected, atol=1e-4)
    assert_allclose(np.loadtxt("out"), Model("model").predict(test_rows)[0], atol=1e-10)


@pytest.mark.parametrize("name", TYPES)
def test_the_log_has_libsvms_lines(name):
    rows, y, _ = files_for(name)
    options = f"-s {TYPES.index(name)} -e 1e-7 -n 0.41"
    theirs = re.sub(r"(?m)^[.*]+\n", "", train("theirs", rows, y, options))
    ours, theirs = (
        re.sub(r"#iter = \d+", "", log) for log in (run(f"train {options} data"), theirs)
    )
    assert re.sub(NUMBER, "N", ours) == re.sub(NUMBER, "N", theirs)
    figures = (np.array(re.findall(NUMBER, log), float) for log in (ours, theirs))
    assert_allclose(*figures, atol=1e-4)


def test_the_scores():
    _, y, _ = files_for("SVC")
    run("train data model")
    out, n_right = run("predict test model out"), np.sum(np.loadtxt("out") == y)
    assert out == f"Accuracy = {n_right / 0.6:g}% ({n_right}/60) (classification)\n"
    assert run("predict -q test model out") == run("train -q -s 3 data model") == ""
    out, values = run("predict data model out"), np.loadtxt("out")
    assert out == (
        f"Mean squared error = {np.mean((values - y) ** 2):g} (regression)\n"
        f"Squared correlation coefficient = {np.corrcoef(values, y)[0, 1] ** 2:g} (regression)\n"
    )


@pytest.mark.parametrize("by_libsvm", [False, True])
@pytest.mark.parametrize(
    ("name", "header"), [("SVC", "labels 7 -3 2"), ("OneClassSVM", "label normal outlier")]
)
def test_probabilities(name, header, by_libsvm):
    (rows, y, test_rows), options = files_for(name), f"-s {TYPES.index(name)} -b 1"
    if by_libsvm:
        train("model", rows, y, options)
    else:
        run(f"train {options} data model")
    run("predict -b 1 test model out")
    assert Path("out").read_text().splitlines()[0] == header
    expected = np.column_stack(Model("model").probabilities(test_rows))
    assert_allclose(np.loadtxt("out", skiprows=1), expected, rtol=1e-5)
    assert run("predict test model out").startswith("Model supports probability estimates")


def test_the_density_marks_are_libsvms():
    # A linear machine has a single row on its boundary, and here none: 30 rows are at the bound.
    rows, y = [{1: 1 + k**2 / 100} for k in range(60)], np.ones(60)
    write_data("data", rows, y)
    run("train -s 2 -t 0 -b 1 data ours")
    train("theirs", rows, y, "-s 2 -t 0 -b 1")
    marks = (np.array(field(path, "prob_density_marks"), float) for path in ("ours", "theirs"))
    assert_allclose(*marks, atol=1e-2)
    assert "gets no probabilities" in attempt("train -s 2 -t 0 -n 0.02 -b 1 data ours").err


def test_the_laplace_scale_is_near_libsvms_and_ignores_an_outlier():
    rows, y, _ = files_for("SVR", n_rows=300)
    y[0] = 1000
    write_data("data", rows, y)
    log = run("train -s 3 -b 1 data ours")
    train("theirs", rows, y, "-s 3 -b 1")
    ours, theirs = (Model(path).model.get_svr_probability() for path in ("ours", "theirs"))
    assert ours == pytest.approx(theirs, rel=0.1)  # the folds differ
    assert log.endswith(f"sigma= {ours:g}\n")
    assert f"sigma={ours:g}\n" in run("predict -b 1 test ours out")


@pytest.mark.parametrize("kernel", ["rbf", "precomputed"])
def test_leaving_one_out(kernel):
    X, y, _ = problem("SVC", kernel, labels=(0, 1), n_rows=25)
    files_for("SVC", kernel, labels=(0, 1), n_rows=25)
    options, settings = f"-t {KERNELS.index(kernel)} -e 1e-8", {"kernel": kernel, "gamma": 0.25}
    right = cross_val_predict(SVC(**settings), X, y, cv=LeaveOneOut()) == y
    result = attempt(f"train {options} -v 99 data")
    assert result.out == f"Cross Validation Accuracy = {100 * right.mean():g}%\n"
    assert "only 25 rows" in result.err
    values = cross_val_predict(SVR(**settings, tol=1e-8), X, y, cv=LeaveOneOut())
    lines = [line.split(" = ") for line in run(f"train {options} -s 3 -v 25 data").splitlines()]
    assert {name: float(value) for name, value in lines} == pytest.approx(
        {
            "Cross Validation Mean squared error": np.mean((values - y) ** 2),
            "Cross Validation Squared correlation coefficient": np.corrcoef(values, y)[0, 1] ** 2,
        },
        rel=1e-4,
    )
    assert not Path("data.model").exists()


def test_folds_are_stratified_and_follow_the_seed():
    Path("data").write_text("".join(f"{k // 2} 1:{k // 2}\n" for k in range(12)))
    for seed in range(3):  # each class has two rows, which must never share a fold
        assert run(f"train -v 2 -g 9 --seed {seed} data") == "Cross Validation Accuracy = 100%\n"
    files_for("SVR")
    first, again, other = (run(f"train -s 3 -v 3 --seed {seed} data") for seed in (1, 1, 2))
    assert first == again != other


def test_data_of_one_class_gives_libsvms_constant_model():
    rows = [{1: 1.0}, {2: 3.0}]
    write_data("data", rows, [5, 5])
    assert "All rows are of one class" in attempt("train data ours").err
    train("theirs", rows, [5, 5], "")
    assert Path("ours").read_text() == Path("theirs").read_text()
    run("predict data ours out")
    assert_array_equal(np.loadtxt("out"), [5, 5])
