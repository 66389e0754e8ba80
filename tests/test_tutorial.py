"""The tutorial's Python and shell sessions print what the page shows."""

import doctest
import re
import shlex
from pathlib import Path

import pytest

from mltk.cli import main

DOCS = Path(__file__).parents[1] / "docs"
NUMBER = re.compile(r"(\d+(?:\.\d+)?%?)")


def assert_reads_as(printed, shown):
    """Numbers may differ a little, since models from two processors agree only within `tol`."""
    got, wanted = (NUMBER.split(" ".join(text.split())) for text in (printed, shown))
    assert got[::2] == wanted[::2], printed
    for number, expected in zip(got[1::2], wanted[1::2], strict=True):
        slack = 1 if "%" in expected else 0.015 if "." in expected else 3
        value, target = float(number.rstrip("%")), float(expected.rstrip("%"))
        assert value == pytest.approx(target, rel=0.02, abs=slack), printed


def run_command(line):
    match shlex.split(line):
        case ["mltk", *words]:
            assert main(words) == 0
        case ["head", "-n", count, name]:
            print(*Path(name).read_text().splitlines()[: int(count)], sep="\n")
        case _:
            pytest.fail(f"This test cannot run {line!r}.")


def test_the_tutorial_prints_and_draws_what_it_shows(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    page, names = (DOCS / "tutorial.md").read_text("utf-8"), {}
    for language, block in re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL):
        if language == "pycon":
            for example in doctest.DocTestParser().get_examples(block):
                exec(compile(example.source, "tutorial.md", "single"), names)
                assert_reads_as(capsys.readouterr().out, example.want)
        else:
            for line, shown in re.findall(r"\$ (.*)\n([^$]*)", block):
                run_command(line)
                assert_reads_as(capsys.readouterr().out, shown)

    pictures = {path.name for path in (DOCS / "images/tutorial").iterdir()}
    assert {path.name for path in tmp_path.glob("*.png")} == pictures
