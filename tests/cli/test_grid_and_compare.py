import re
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import sklearn.svm
from command_line import attempt, run
from libsvm_oracle import KERNELS, TYPES, as_rows, problem, write_data
from sklearn.model_selection import GridSearchCV, LeaveOneOut, PredefinedSplit, cross_val_predict

from mltk.cli._training import stratified_folds


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def data_for(name, kernel="rbf", n_rows=61):
    X, y, X_test = problem(name, kernel, labels=(-1, 1), n_rows=n_rows)
    write_data("data", as_rows(X, kernel == "precomputed"), y)
    write_data("test", as_rows(X_test, kernel == "precomputed"))
    return X, y


def saved_scores():
    lines = Path("scores").read_text().splitlines()
    return [[float(value) for value in re.findall(r"=(\S+)", line)] for line in lines]


@pytest.mark.parametrize("name", ["SVC", "SVR"])
def test_the_scores_and_the_best_point_are_libsvms(name):
    X, y = data_for(name, n_rows=14)
    options = f"-s {TYPES.index(name)} -e 1e-7"
    out = run(f"grid {options} -v 14 -log2c -2,4,3 -log2g 1,-3,-4 -out scores --model best data")
    expected = []
    for c, g in product([-2, 1, 4], [-3, 1]):
        model = getattr(sklearn.svm, name)(C=2.0**c, gamma=2.0**g, tol=1e-7)
        values = cross_val_predict(model, X, y, cv=LeaveOneOut())
        expected.append(
            [c, g, np.mean(100 * (values == y) if name == "SVC" else (values - y) ** 2)]
        )
    assert np.array(saved_scores()) == pytest.approx(np.array(expected), rel=1e-4)
    assert Path("scores").read_text().startswith("log2c=-2 log2g=-3 rate=")
    c, g, score = (max if name == "SVC" else min)(expected, key=lambda point: point[2])
    assert out.split()[:2] == [str(2.0**c), str(2.0**g)]
    assert float(out.split()[2]) == pytest.approx(score, rel=1e-4)
    run(f"train {options} -c {2.0**c} -g {2.0**g} data model")
    assert Path("best").read_text() == Path("model").read_text()


@pytest.mark.parametrize("kernel", ["rbf", "precomputed"])
@pytest.mark.parametrize("name", TYPES)
def test_the_best_score_is_that_of_train(name, kernel):
    data_for(name, kernel)
    options = f"-s {TYPES.index(name)} -t {KERNELS.index(kernel)} -e 1e-7 -v 3 --seed 4 --threads 2"
    C, gamma, score = run(f"grid {options} -log2c 0,2,2 -log2g -4,-2,1 --model best data").split()
    line = run(f"train {options} -c {C} -g {gamma} data").splitlines()[0]
    assert float(score) == pytest.approx(float(line.split()[-1].rstrip("%")), rel=1e-4)
    run("predict test best out")


def test_with_probabilities_the_most_probable_class_is_scored():
    y = np.repeat([1, -1], [60, 40])  # a tiny C then always votes for the larger class
    write_data("data", as_rows(np.random.default_rng(0).normal(y[:, None], size=(100, 3))), y)
    by_votes, score = (
        float(run(f"grid -b {b} -log2c -7,-7,1 -log2g -4,-4,1 data").split()[-1]) for b in (0, 1)
    )
    assert by_votes == 60
    assert score > 85
    assert run(f"train -b 1 -v 5 -c {2**-7} -g {2**-4} data").endswith(f"= {score:g}%\n")


@pytest.mark.parametrize("options", ["", "-b 1", "-w3 5", "--scale"])
@pytest.mark.parametrize("common", [[1], [1, 2]], ids=str)
def test_a_fold_may_lack_a_class(common, options):
    y = np.r_[np.repeat(common, 19), 3]
    write_data("data", as_rows(y[:, None] + np.linspace(0, 0.1, len(y))[:, None]), y)
    out = run(f"grid {options} -log2c 3,3,1 -log2g 2,2,1 data")
    assert float(out.split()[-1]) == pytest.approx(100 - 100 / len(y), rel=1e-5)  # all but the one


@pytest.mark.parametrize(
    ("name", "scoring"), [("SVC", "roc_auc"), ("SVC", "f1"), ("SVR", "neg_mean_absolute_error")]
)
def test_scoring_is_scikit_learns_with_the_larger_label_positive(name, scoring):
    X, y, _ = problem(name, "rbf", labels=(4, 2))
    write_data("data", as_rows(X), y)
    weight, settings = ("-w4 3", {"class_weight": {True: 3}}) if name == "SVC" else ("", {})
    options = f"-s {TYPES.index(name)} {weight} -e 1e-7 -log2c -1,1,2 -log2g -3,-1,2"
    out = run(f"grid {options} --scoring {scoring} -out scores data")
    fold_of = stratified_folds(y * (name == "SVC"), 5, np.random.RandomState(0))
    search = GridSearchCV(
        getattr(sklearn.svm, name)(tol=1e-7, **settings),
        {"C": [0.5, 2.0], "gamma": [0.125, 0.5]},
        scoring=scoring,
        cv=PredefinedSplit(fold_of),
    ).fit(X, y == 4 if name == "SVC" else y)
    expected = search.cv_results_["mean_test_score"]
    assert np.array(saved_scores())[:, 2] == pytest.approx(expected, rel=1e-4)
    assert out.split()[:2] == list(map(str, search.best_params_.values()))


@pytest.mark.parametrize(
    ("options", "chosen"),
    [("-s 0", ""), ("-s 1", "-n"), ("-s 2", ""), ("-s 3", "-p"), ("-s 3 -p 0.3", ""), ("-s 4", "")],
)
def test_the_adaptive_search_prints_flags_that_give_its_score_and_its_model(options, chosen):
    data_for(TYPES[int(options.split()[1])], n_rows=40)
    options += " -e 1e-7 --scale"
    *further, last = run(f"grid --adaptive {options} -v 2 --model best data").splitlines()
    assert [line.split()[0] for line in further] == chosen.split()
    C, gamma, score = last.split()
    options += f" -c {C} -g {gamma} {' '.join(further)}"
    line = run(f"train {options} -v 2 data").splitlines()[0]
    assert float(score) == pytest.approx(float(line.split()[-1].rstrip("%")), rel=1e-4)
    run(f"train {options} data model")
    assert Path("best").read_text() == Path("model").read_text()


def test_the_adaptive_ranges_follow_the_data_unless_they_are_given():
    pytest.importorskip("matplotlib")
    y = np.arange(60) % 2
    X = 1e6 * (y + np.random.default_rng(0).normal(0, 0.1, 60))
    write_data("data", as_rows(X[:, None]), y)
    assert run("grid --adaptive -v 2 -png map.svg data").endswith(" 100.0\n")
    assert "Best: 100 at C" in Path("map.svg").read_text("utf-8")
    assert float(run("grid --adaptive -v 2 -log2c 0,1,1 -out scores data").split()[-1]) < 70
    assert {(c, rows, folds) for c, _, rows, folds, _ in saved_scores()} == {(0, 30, 2), (1, 30, 2)}


def test_a_value_that_the_search_replaces_gets_a_warning():
    data_for("SVC", n_rows=20)
    err = attempt("grid -c 1 -g 2 -log2g null -log2c 0,0,1 data").err
    assert (
        err
        == "mltk grid: warning: -c is ignored, since it is searched. To keep it, add -log2c null.\n"
    )


def test_the_default_grid_and_null():
    data_for("SVC", n_rows=20)
    run("grid -v 2 -out scores -png null data")
    points = [(c, g) for c, g, _ in saved_scores()]
    assert points == list(product(range(-5, 16, 2), range(-15, 4, 2)))
    out = run("grid -v 2 -log2g null -g 0.125 -log2c 0,0.3,0.1 -out scores -b 1 --model best data")
    assert len(out.split()) == 2
    assert [c for c, _ in saved_scores()] == [0, 0.1, 0.2, 0.3]
    assert re.search("gamma 0.125\n.*probA", Path("best").read_text(), re.DOTALL)


@pytest.mark.parametrize(
    ("options", "label"),
    [("", "Accuracy (%)"), ("-s 3", "Mean squared error"), ("-log2g null", "Accuracy (%)")],
)
def test_the_heat_map_marks_the_printed_point(options, label):
    pytest.importorskip("matplotlib")
    data_for("SVC")
    out = run(f"grid -log2c -1,3,2 -log2g -3,1,2 {options} -png map.svg data").split()
    picture = Path("map.svg").read_text("utf-8")
    assert f"Best: {float(out[-1]):.4g} at C = {float(out[0]):g}, gamma" in picture
    assert label in picture


def test_the_heat_map_is_a_png_by_default():
    pytest.importorskip("matplotlib")
    data_for("SVC")
    run("grid -log2c 0,0,1 -log2g 0,0,1 -png map data")
    assert Path("map").read_bytes().startswith(b"\x89PNG")


def test_missing_matplotlib_is_reported_before_the_data_is_read(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    status, _, err = attempt("grid -png map.png absent")
    assert status == 1
    assert "pip install '.[plot]'" in err


@pytest.mark.parametrize("kernel", ["rbf", "precomputed"])
@pytest.mark.parametrize("name", TYPES)
def test_compare_agrees(name, kernel):
    data_for(name, kernel)
    out = run(f"compare -s {TYPES.index(name)} -t {KERNELS.index(kernel)} data test")
    assert out.endswith("mltk and LIBSVM agree within the tolerance, 0.001.\n")


def test_compare_takes_a_wider_test_file_and_fails_on_a_disagreement():
    X, y = data_for("SVC")
    Path("test").write_text("1 2:1 900:0.5\n")
    run("compare data test")
    write_data("data", as_rows(X + 1e4), y)  # LIBSVM's float32 kernel values lose the digits
    status, out, _ = attempt("compare -t 0 data")
    assert status == 3
    assert out.endswith("mltk is nearer the optimum.\n")
