"""What was released stays: every line of public_surface.txt must still describe mltk.

A line is a name, one parameter with its place and default, or one flag. To add new ones, run this
file: `python tests/test_public_surface.py`. It never takes a line away.
"""

import inspect
import re
from importlib import import_module
from pathlib import Path

import mltk
from mltk.cli._commands import COMMANDS

LIST = Path(__file__).with_name("public_surface.txt")
MODULES = ["svm", "model_selection", "io", "compare", "plot", "cli", "distributed"]
MODULES += ["nn", "nn.init", "nn.metrics", "nn.optim"]
MACHINERY = re.compile(
    r"_request$|^__(init|new|class|sklearn|annotate|re(pr|place|duce)|hash|del)"
    r"|^__.et(state|attr|newargs)"
)


def parameter_lines(name, function):
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        if each.name != "self":
            stars = {each.VAR_POSITIONAL: "*", each.VAR_KEYWORD: "**"}.get(each.kind, "")
            where = "keyword" if each.kind in (each.KEYWORD_ONLY, each.VAR_KEYWORD) else place
            default = getattr(each.default, "__name__", repr(each.default))
            yield f"{name} {where}: {stars}{each.name}={default}".removesuffix("=_empty")


def member_lines(name, kind):
    """Those that mltk defines. What comes from scikit-learn is for scikit-learn to keep."""
    own = [base for base in kind.__mro__ if base.__module__.startswith("mltk")]
    for member in {key for base in own for key in vars(base)}:
        is_operator = re.fullmatch(r"__\w+__", member) and callable(getattr(kind, member, None))
        is_machinery = MACHINERY.search(member)
        if (is_operator or not member.startswith("_")) and not is_machinery:
            yield f"{name}.{member}"
            if inspect.isroutine(value := getattr(kind, member, None)) and not is_operator:
                yield from parameter_lines(f"{name}.{member}", value)


def python_lines():
    for name in mltk.__all__:
        yield name
        yield from parameter_lines(name, getattr(mltk, name))
    for module in MODULES:
        imported = import_module(f"mltk.{module}")
        for short in imported.__all__:
            name, value = f"{module}.{short}", getattr(imported, short)
            yield name
            if callable(value):
                yield from parameter_lines(name, value)
            if inspect.isclass(value):
                yield from member_lines(name, value)


def flag_lines():
    for command, make_parser in COMMANDS.items():
        files = 0
        for action in make_parser()._actions:
            files += not action.option_strings
            for flag in action.option_strings or [f"file {files}"]:
                yield f"mltk {command} {flag}: nargs={action.nargs} default={action.default!r}"


def surface():
    return {*python_lines(), *flag_lines()}


def test_nothing_disappeared_or_changed():
    assert sorted(set(LIST.read_text().splitlines()) - surface()) == []


def test_nothing_became_public_by_accident():
    assert sorted(surface() - set(LIST.read_text().splitlines())) == []


if __name__ == "__main__":
    LIST.write_text("\n".join(sorted(surface() | set(LIST.read_text().splitlines()))) + "\n")
