import numpy as np
import pytest
from nn_cases import CELLS
from nn_support import assert_same_arrays, normal
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import correlate

from mltk import nn


class Branches(nn.Module):
    def __init__(self):
        shared = nn.Linear(2, 2)
        self.steps = [shared, shared, {"last": nn.Linear(2, 1, bias=False)}]
        self.offset = nn.Tensor([1.0])


def test_a_module_finds_nested_tensors_once():
    network = Branches().initialize(0)
    names = ["steps.0.weight", "steps.0.bias", "steps.2.last.weight"]
    assert list(network.named_parameters()) == names
    assert list(network.state_dict()) == [*names, "offset"]


def test_parameters_survive_a_file(tmp_path):
    saved, loaded = Branches().initialize(0), Branches()
    saved.save_parameters(tmp_path / "weights")
    loaded.load_parameters(tmp_path / "weights")
    assert_same_arrays(loaded.state_dict(), saved.state_dict())
    assert_same_arrays(nn.load_arrays(tmp_path / "weights"), saved.state_dict())


@pytest.mark.parametrize(
    ("change", "message"), [({"offset": np.ones(2)}, "offset must"), ({"other": 1}, "other")]
)
def test_weights_that_do_not_fit_change_nothing(change, message):
    network = Branches().initialize(0)
    with pytest.raises(ValueError, match=message):
        network.load_state_dict(Branches().initialize(1).state_dict() | change)
    assert_same_arrays(network.state_dict(), Branches().initialize(0).state_dict())


def test_layers_never_draw_without_a_seed():
    for layer in (nn.Linear(2, 2), nn.Dropout(), nn.GRUCell(2, 2)):
        with pytest.raises(RuntimeError, match="initialize"):
            layer(np.ones((1, 2)))


def test_convolution_is_cross_correlation():
    layer, x = nn.Conv2d(3, 2, (2, 3), stride=2).initialize(0), normal(1, 3, 6, 7)
    layer.bias.data = [1, 2]
    expected = [correlate(x[0], w, "valid")[0, ::2, ::2] for w in layer.weight.data.astype(float)]
    assert_allclose(layer(x)[0], expected + np.reshape([1, 2], (2, 1, 1)))


def test_pooling():
    x = -np.arange(1.0, 10).reshape(1, 1, 3, 3)
    assert_array_equal(nn.MaxPool2d(2, padding=1)(x)[0, 0], [[-1, -2], [-4, -5]])
    assert_array_equal(nn.AvgPool2d(2, padding=1)(x)[0, 0], [[-0.25, -1.25], [-2.75, -7]])


def test_dropout_keeps_the_mean_and_rests_in_inference():
    network, x = nn.Sequential(nn.Dropout(0.2)).initialize(0), np.ones(20_000, np.float32)
    y = network(x).data
    assert y.dtype == np.float32
    assert set(y) == {0, 1.25}
    assert y.mean() == pytest.approx(1, abs=0.02)
    assert (network(x).data != y).any()
    assert_array_equal(network.eval()(x), x)


def test_a_slice_of_a_sequential_shares_its_layers():
    network = nn.Sequential(nn.Linear(2, 3), nn.relu, nn.Linear(3, 1)).initialize(0)
    assert network[:2][0] is network[0]
    assert_array_equal(network[2](network[:2](np.eye(2))), network(np.eye(2)))


@pytest.mark.parametrize("name", CELLS)
def test_unroll_equals_single_steps(name):
    cell, x, state = CELLS[name](2, 3).initialize(0), normal(2, 5, 2), None
    outputs, last = cell.unroll(x, reverse=True)
    for step in reversed(range(5)):
        output, state = cell(x[:, step], state)
        assert_allclose(outputs[:, step], output)
    assert_allclose(last, state)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: nn.Linear(0, 1), "in_features"),
        (lambda: nn.Linear(10**6, 10**6), "limit"),
        (lambda: nn.Linear(1, 1, dtype=int), "dtype"),
        (lambda: nn.Linear(3, 1).initialize(0)(np.ones((3, 1))), r"shape \(3, 1\)"),
        (lambda: nn.Linear(3, 2).initialize(0, lambda shape, rng: np.ones(3)), "shape"),
        (lambda: nn.Linear(1, 1).initialize(None), "rng"),
        (lambda: nn.Conv2d(3, 2, 1, groups=2), "groups"),
        (lambda: nn.Conv2d(1, 1, (1, 2, 3)), "kernel_size"),
        (lambda: nn.Conv2d(2, 1, 1).initialize(0)(np.ones((1, 1, 2, 2))), "samples, 2"),
        (lambda: nn.MaxPool2d(3)(np.ones((1, 1, 3, 2))), "width is 3"),
        (lambda: nn.MaxPool2d(2, padding=2), "padding"),
        (lambda: nn.AvgPool2d(2)(np.ones((2, 2))), "channels"),
        (lambda: nn.Dropout(1), "p must"),
        (lambda: nn.Reshape(2, 2)(np.ones((2, 2))), "cannot take"),
        (lambda: nn.Sequential(nn.Flatten), "Layer 0"),
        (lambda: nn.LSTMCell(1, 2).initialize(0)([[1]], [np.ones((1, 2))]), "state"),
        (lambda: nn.GRUCell(1, 2).initialize(0).unroll(np.ones((1, 0, 1))), "one step"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_only_a_tensor_of_its_shape_replaces_a_weight():
    layer, other = nn.Linear(2, 2), nn.Linear(2, 2).initialize(0)
    for name, value in (("weight", np.eye(2)), ("bias", nn.Tensor([1.0]))):
        with pytest.raises(ValueError, match=f"assign to {name}.data"):
            setattr(layer, name, value)
    layer.weight = other.weight
    assert_array_equal(layer(np.eye(2)), other(np.eye(2)))
