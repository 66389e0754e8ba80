import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from command_line import attempt, run
from numpy.testing import assert_allclose
from sklearn.datasets import dump_svmlight_file, load_svmlight_file
from sklearn.preprocessing import MinMaxScaler

from mltk.io._libsvm import ranges

DATA = "1 1:2 2:5 4:1\n3 1:4 2:5\n9 1:5 2:5 4:-3\n"


@pytest.fixture(autouse=True)
def _in_folder_with_data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data").write_text(DATA)


def random_files():
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(80, 12)) * 10.0 ** rng.integers(-3, 4, 12)).round(6)
    X[:, :4] = abs(X[:, :4])
    X[:, 1:] *= rng.random((80, 11)) < 0.7
    for name, rows in (("data", X[:40]), ("test", X[40:])):
        dump_svmlight_file(rows, rng.integers(9, size=40), name, zero_based=False)
    return X[:40], X[40:]


def test_absent_values_are_zeros_and_constant_features_are_left_out():
    assert run("scale -y 0 1 -s range data") == (
        "0 1:-1 4:1 \n0.25 1:0.333333 4:0.5 \n1 1:1 4:-1 \n"
    )
    assert Path("range").read_text() == "y\n0 1\n1 9\nx\n-1 1\n1 2 5\n4 -3 1\n"


def test_restoring_overrides_the_limits_and_does_not_clip():
    run("scale -l 0 -u 3 -y 0 1 -s range data")
    Path("test").write_text("17 1:8 7:1\n1 1:2 4:-3\n")
    result = attempt("scale -l -9 -y 5 6 -r range test")
    assert result.out == "2 1:6 4:2.25 \n0 \n"
    assert "range has no range for index 7" in result.err


@pytest.mark.parametrize("limits", [(-1, 1), (0, 1), (-1e-3, 7)], ids=str)
def test_against_min_max_scaler(limits, monkeypatch):
    monkeypatch.setattr(ranges, "BATCH_VALUES", 50)
    X, X_test = random_files()
    run(f"scale --lower {limits[0]:e} --upper {limits[1]} --save range data")
    Path("scaled").write_text(run("scale --restore range test"))
    expected = MinMaxScaler(limits).fit(X).transform(X_test)
    assert_allclose(load_svmlight_file("scaled")[0].toarray(), expected, rtol=1e-5, atol=1e-12)


@pytest.mark.skipif(not shutil.which("svm-scale"), reason="needs LIBSVM's svm-scale")
@pytest.mark.parametrize("options", ["", "-l 0", "-l -3 -u 0.75 -y -1 1"])
def test_the_same_bytes_as_svm_scale(options):
    def svm_scale(words):
        return subprocess.run(["svm-scale", *words.split()], capture_output=True, text=True).stdout

    random_files()
    assert run(f"scale {options} -s ours data") == svm_scale(f"{options} -s theirs data")
    assert Path("ours").read_text() == Path("theirs").read_text()
    assert run("scale -r theirs test") == svm_scale("-r ours test")


def test_a_warning_when_sparse_data_turns_dense():
    Path("data").write_text("".join(f"1 {index}:2\n" for index in range(5)))
    assert "turned 5 non-zeros into 25" in attempt("scale data").err
    assert run("scale -l 0 data") == Path("data").read_text().replace(":2", ":1 ")


def test_a_result_that_overflows_is_refused_before_any_output():
    Path("range").write_text("x\n-1 1\n1 0 1e-310\n")
    status, out, err = attempt("scale -r range data")
    assert (status, out) == (1, "")
    assert "data, line 1: a feature does not scale to a finite number" in err


@pytest.mark.parametrize(("n_rows", "cause"), [(1, "only one row"), (3, "the same features")])
def test_rows_that_scale_to_nothing_get_the_cause_and_the_cure(n_rows, cause):
    Path("data").write_text("1 1:3 2:10\n" * n_rows)
    status, out, err = attempt("scale data")
    assert (status, out) == (0, "1 \n" * n_rows)
    assert cause in err
    assert "restore them with -r FILE" in err
