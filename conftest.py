"""Settings for the tests, the docstrings' examples and the docs alike."""

import os
import sys

import pytest

os.environ["MPLBACKEND"] = "agg"  # no windows, in subprocesses either


@pytest.fixture(autouse=True)
def close_figures():
    """Pyplot keeps every figure, and warns once there are many."""
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")
