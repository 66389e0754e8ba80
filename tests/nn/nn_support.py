"""What the tests of mltk.nn share: finite differences, MXNet's outputs and small problems."""

import json
import os
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mltk import nn

SHARED = Path(os.environ.get("MLTK_SHARED", Path(__file__).resolve().parents[3] / "shared"))


def shared_file(name):
    path = SHARED / "data" / name
    if not path.exists():
        pytest.skip(f"needs data/{name} in ../shared, or in the folder that MLTK_SHARED names")
    return path


@cache
def mxnet():
    return json.loads(shared_file("mxnet_reference.json").read_text())


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape)


def leaf(values):
    return nn.Tensor(values, requires_grad=True)


def blobs(rows=30):
    """Return three classes that a line can tell apart, in four features."""
    labels = np.arange(rows) % 3
    return (3 * np.eye(3, 4)[labels] + normal(rows, 4) / 2).astype(np.float32), labels


def numeric_gradient(function, x, step=1e-6):
    start = x.data.copy()
    slopes = np.zeros(x.shape)
    for index in np.ndindex(x.shape):
        for sign in (1, -1):
            moved = start.copy()
            moved[index] += sign * step
            x.data = moved
            slopes[index] += sign * function().item() / (2 * step)
    x.data = start
    return slopes


def check_gradients(function, inputs):
    """Compare first and second derivatives with central differences.

    The function is called twice in one graph, so every input is used twice.
    """

    def loss():
        first, second = function(), function()
        return (first * normal(*first.shape, seed=1) + second * second / 4).sum()

    def slope_along_a_line():
        slopes = nn.grad(loss(), inputs, create_graph=True)
        return sum((slope * normal(*slope.shape, seed=2)).sum() for slope in slopes)

    for scalar in (loss, slope_along_a_line):
        for x, found in zip(inputs, nn.grad(scalar(), inputs), strict=True):
            assert_allclose(found.data, numeric_gradient(scalar, x), rtol=1e-5, atol=1e-6)


def assert_same_arrays(found, expected):
    assert found.keys() == expected.keys()
    for name in expected:
        assert_array_equal(found[name], expected[name], err_msg=name)
