"""The shape of the package: what imports what, and what is public."""

import ast
import re
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

from mltk import nn

ROOT = Path(__file__).resolve().parents[2]
BOTTOM_UP = [
    *("_checks", "_random", "_row_sparse", "_params_file", "init", "metrics"),
    *("_graph", "_values", "_tensor", "_grad", "_operations", "_layers", "optim"),
    *("_training", "_estimators", "__init__"),
]


def imported_from_mltk(path):
    package = ".".join(path.parent.relative_to(ROOT).parts)
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            source = "." * getattr(node, "level", 0) + (getattr(node, "module", None) or "")
            start = resolve_name(source, package) + "." if source else ""
            names = (start + alias.name for alias in node.names)
            yield from (name for name in names if name.split(".")[0] == "mltk")


def test_imports_run_one_way_and_stay_within_nn():
    for path in (ROOT / "mltk" / "nn").rglob("*.py"):
        part = path.relative_to(ROOT / "mltk" / "nn").with_suffix("").parts[0]
        allowed = [["mltk", "nn", lower] for lower in BOTTOM_UP[: BOTTOM_UP.index(part) + 1]]
        for name in imported_from_mltk(path):
            assert name.split(".")[:3] in allowed, f"{path} imports {name}"


@pytest.mark.parametrize(("wanted", "unwanted"), [("svm", {"nn"}), ("nn", {"svm", "_solvers"})])
def test_nn_and_the_svms_load_without_each_other(wanted, unwanted):
    code = f"import sys, mltk.{wanted}; print(*sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", code], text=True)
    loaded = set(re.findall(r"\bmltk\.(\w+)", output))
    assert wanted in loaded
    assert not loaded & unwanted


@pytest.mark.parametrize("module", [nn, nn.init, nn.metrics, nn.optim], ids=lambda m: m.__name__)
def test_every_public_name_is_documented(module):
    manual = "".join(page.read_text("utf-8") for page in (ROOT / "docs").glob("nn*.md"))
    for name in module.__all__:
        assert getattr(module, name).__doc__
        assert re.search(rf"`([\w.]+\.)?{name}[`(]", manual), name
