"""Settings for the tests, the docstrings' examples and the docs alike."""

import os
import signal
import sys

import pytest

os.environ["MPLBACKEND"] = "agg"  # no windows, in subprocesses either
# Idle BLAS and OpenMP threads sleep at once. Spinning would take the core of another test worker.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
# A shell's background job ignores Ctrl-C, and the tests that send it would then never end.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def close_figures():
    """Pyplot keeps every figure, and warns once there are many."""
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")
