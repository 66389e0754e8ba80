import gzip
import sys

import pytest
import race
from sklearn.datasets import dump_svmlight_file
from twins import classes


def run(monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", ["race.py", *map(str, arguments)])
    race.main()


def test_the_race_names_what_is_missing_and_runs_the_rest(tmp_path, monkeypatch, capsys):
    for name in ("a9a.gz", "a9a.t.gz"):
        with gzip.open(tmp_path / name, "wb") as file:
            dump_svmlight_file(*classes(200), file)
    monkeypatch.setitem(race.LIBRARIES, "intelex", ("not_installed.svm", "scikit-learn-intelex"))
    run(monkeypatch, tmp_path, "a9a", "w8a", "--libs", "mltk,intelex,sklearn", "--repeat", 1)
    output = capsys.readouterr().out
    assert "Skipping intelex: scikit-learn-intelex is not installed." in output
    assert "Skipping w8a" in output
    ours, theirs = (line.split() for line in output.splitlines() if line.startswith("a9a"))
    assert ours[5] == theirs[5]  # the score
    assert float(ours[7]) <= 1e-3
    assert "mltk vs the fastest peer, fit" in output


def test_an_empty_folder_is_an_error(tmp_path, monkeypatch):
    with pytest.raises(SystemExit, match="Nothing to race"):
        run(monkeypatch, tmp_path)


def test_the_summary_compares_with_the_fastest_peer_on_each_workload(capsys):
    results = {
        "first": {"us": {"fit": 1}, "a": {"fit": 2}, "b": {"fit": 50}},
        "second": {"us": {"fit": 1}, "a": {"fit": 50}, "b": {"fit": 8}},
    }
    race.summarise(results, "us", ["a", "b"])
    assert "fastest peer, fit: 4.00x (geometric mean), worst 2.00x" in capsys.readouterr().out
