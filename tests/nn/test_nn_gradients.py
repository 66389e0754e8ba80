"""Every operation and layer against finite differences, and in single precision."""

import numpy as np
import pytest
from nn_cases import CELLS, LAYERS, OPERATIONS
from nn_support import check_gradients, leaf, normal
from numpy.testing import assert_array_equal

from mltk import nn


def inputs_of(shapes, dtype=np.float64):
    return [leaf(normal(*shape, seed=seed).astype(dtype)) for seed, shape in enumerate(shapes, 3)]


@pytest.mark.parametrize("name", OPERATIONS)
def test_operation(name):
    function, shapes = OPERATIONS[name]
    inputs = inputs_of(shapes)
    check_gradients(lambda: function(*inputs), inputs)


@pytest.mark.parametrize("name", LAYERS)
def test_layer(name):
    build, shape = LAYERS[name]
    layer, [x] = build(dtype=np.float64).initialize(0), inputs_of([shape])
    check_gradients(lambda: layer(x), [x, *layer.parameters()])


def test_dropout():
    layer, [x] = nn.Dropout(0.3), inputs_of([(3, 4)])
    check_gradients(lambda: layer.initialize(0)(x), [x])


@pytest.mark.parametrize("name", CELLS)
def test_cell(name):
    cell = CELLS[name](1, 2, dtype=np.float64).initialize(0)
    x, *state = inputs_of([(1, 2, 1), *[(1, 2)] * (1 + (name == "lstm"))])
    check_gradients(lambda: cell.unroll(x, state)[0], [x, *state, *cell.parameters()])


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
@pytest.mark.parametrize("name", OPERATIONS)
def test_operation_keeps_precision_and_inputs(name, dtype):
    function, shapes = OPERATIONS[name]
    inputs = inputs_of(shapes, dtype)
    for x in inputs:
        x.data.flags.writeable = False
    y = function(*inputs)
    weights = np.ones(y.shape, dtype)
    y.backward(weights)
    assert {y.dtype, *(x.grad.dtype for x in inputs)} == {np.dtype(dtype)}
    assert_array_equal(weights, 1)


@pytest.mark.parametrize("name", LAYERS)
def test_layer_keeps_float32(name):
    build, shape = LAYERS[name]
    assert build(dtype=np.float32).initialize(0)(*inputs_of([shape], np.float32)).dtype == "float32"
