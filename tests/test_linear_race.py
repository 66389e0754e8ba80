import gzip
import sys

import linear_race
import pytest
from sklearn.datasets import dump_svmlight_file
from twins import classes


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    with gzip.open(tmp_path / "a9a.gz", "wb") as file:
        dump_svmlight_file(*classes(200), file)

    def output_of(*arguments):
        monkeypatch.setattr(sys, "argv", ["linear_race.py", str(tmp_path), *arguments])
        linear_race.main()
        return capsys.readouterr().out

    return output_of


def test_both_sides_are_timed_at_the_same_accuracy(run):
    output = run("a9a-hinge", "letter", "--libs", "mltk,sklearn")
    assert "Skipping letter" in output
    [row] = (line.split() for line in output.splitlines() if line.startswith("a9a-hinge"))
    ours, theirs = (float(cell.strip("()")) for cell in row[2::2])
    assert -1e-7 <= ours <= 1e-4
    assert -1e-7 <= theirs <= 1e-3
    assert "mltk vs the faster peer" in output


def test_growth_has_a_row_per_workload(run):
    name, *figures = run("a9a", "--growth").splitlines()[-1].split()
    assert name == "a9a"
    assert [float(figure) > 0 for figure in figures] == [True] * 5
