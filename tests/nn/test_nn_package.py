"""The shape of the package: what loads with it, and what is public."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from mltk import nn

ROOT = Path(__file__).resolve().parents[2]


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
