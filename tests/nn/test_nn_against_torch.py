from functools import partial

import numpy as np
import pytest
from nn_cases import CELLS, LABELS, LAYERS, LRN, OPERATIONS, OPERATORS
from nn_support import leaf, normal
from numpy.testing import assert_allclose

from mltk import nn

torch = pytest.importorskip("torch")
F = torch.nn.functional

TWINS = {name: function for name, (function, _) in OPERATORS.items()} | {
    "max_axis": lambda a: a.amax(1),
    "transpose": lambda a: a.permute(1, -1, 0),
    **{
        name: getattr(F, name)
        for name in ("relu", "leaky_relu", "elu", "gelu", "sigmoid", "tanh", "softplus")
    },
    "softmax": lambda a: a.softmax(0),
    "log_softmax": lambda a: a.log_softmax(-1),
    "cross_entropy": lambda a: F.cross_entropy(a, torch.tensor(LABELS)),
    "cross_entropy_map": lambda a: F.cross_entropy(a, torch.tensor(LABELS[None]), reduction="none"),
    "mse_loss": partial(F.mse_loss, reduction="sum"),
    "cat": lambda a, b: torch.cat([a, b, a], -1),
    "stack": lambda a, b: torch.stack([a, b, a], 1),
    "dstack": lambda a, b: torch.dstack([a, b]),
    "broadcast": lambda a, b: torch.stack(torch.broadcast_tensors(a, b)),
    "multi_dot": lambda *chain: torch.linalg.multi_dot(chain),
    "repeat": lambda a: torch.stack([a, a, a]),
    **{f"lrn_{n}": partial(F.local_response_norm, size=n, **LRN) for n in (1, 2, 3, 4, 12)},
    "lrn_last": lambda a: F.local_response_norm(a.mT, 4, **LRN).mT,
}

# Each takes the input, and then the layer's parameters.
LAYER_TWINS = {
    "linear": F.linear,
    "linear_no_bias": F.linear,
    "conv": partial(F.conv2d, stride=(2, 1), padding=1),
    "conv_groups": partial(F.conv2d, dilation=2, groups=2),
    "max_pool": lambda x: F.max_pool2d(x, 3, 2, 1),
    "avg_pool": lambda x: F.avg_pool2d(x, 2, 1, 1),
    "lrn": partial(F.local_response_norm, size=2, **LRN),
    "shapes": lambda x: x.reshape(-1, 3, 2).flatten(1),
    "repeat": lambda x: torch.cat([x, x]),
}


def mirrored(tensors):
    return [torch.tensor(x.data, requires_grad=True) for x in tensors]


def assert_agree(y, inputs, twin_y, twin_inputs):
    assert y.shape == twin_y.shape
    assert_allclose(y, twin_y.detach().numpy(), atol=1e-12)
    weights = normal(*y.shape, seed=9)
    expected = torch.autograd.grad(twin_y, twin_inputs, torch.tensor(weights))
    for found, twin in zip(nn.grad(y, inputs, weights), expected, strict=True):
        assert_allclose(found, twin.numpy(), atol=1e-12)


def randomized(layer):
    for seed, parameter in enumerate(layer.parameters()):
        parameter.data = normal(*parameter.shape, seed=seed)
    return layer


@pytest.mark.parametrize("name", OPERATIONS)
def test_operation(name):
    function, shapes = OPERATIONS[name]
    inputs = [leaf(normal(*shape, seed=seed)) for seed, shape in enumerate(shapes)]
    twins = mirrored(inputs)
    assert_agree(function(*inputs), inputs, TWINS[name](*twins), twins)


@pytest.mark.parametrize("name", LAYERS)
def test_layer(name):
    build, shape = LAYERS[name]
    layer = randomized(build(dtype=np.float64))
    inputs = [leaf(normal(*shape).round()), *layer.parameters()]  # rounded, for ties in pooling
    twins = mirrored(inputs)
    assert_agree(layer(inputs[0]), inputs, LAYER_TWINS[name](*twins), twins)


@pytest.mark.parametrize("name", CELLS)
def test_cell(name):
    kinds = {
        "rnn": torch.nn.RNN,
        "rnn_relu": partial(torch.nn.RNN, nonlinearity="relu"),
        "lstm": torch.nn.LSTM,
        "gru": torch.nn.GRU,
    }
    cell, x = randomized(CELLS[name](3, 2, dtype=np.float64)), leaf(normal(2, 5, 3))
    twin, [twin_x] = kinds[name](3, 2, batch_first=True, dtype=torch.float64), mirrored([x])
    twin.load_state_dict(dict(zip(twin.state_dict(), mirrored(cell.parameters()), strict=True)))
    ours, theirs = [x, *cell.parameters()], [twin_x, *twin.parameters()]
    assert_agree(cell.unroll(x)[0], ours, twin(twin_x)[0], theirs)


def trajectory(kind, weights, options):
    optimizer = kind(weights, **options)
    a, b = weights

    def closure():
        optimizer.zero_grad()
        loss = ((a @ b - 1) ** 2).sum() / 8 + (a * a + 1).log().sum() + (b**4).sum() / 9
        loss.backward()
        return loss

    return [[optimizer.step(closure).item(), *(x.item() for x in b)] for _ in range(12)]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("SGD", {"lr": 0.05}),
        ("SGD", {"lr": 0.05, "momentum": 0.9, "dampening": 0.3, "weight_decay": 0.1}),
        ("SGD", {"lr": 0.05, "momentum": 0.9, "nesterov": True, "weight_decay": 0.1}),
        *[
            (name, options)
            for name in ("Adam", "AdamW", "Adagrad", "Adadelta", "RMSprop", "NAdam")
            for options in ({}, {"lr": 0.05, "eps": 0.01, "weight_decay": 0.1, "maximize": True})
        ],
        ("Adam", {"lr": 0.2, "betas": (0.5, 0.6), "amsgrad": True}),
        ("Adam", {"weight_decay": 0.5, "decoupled_weight_decay": True}),
        ("AdamW", {"lr": 0.2, "betas": (0.5, 0.6), "amsgrad": True}),
        ("Adagrad", {"lr_decay": 0.1, "initial_accumulator_value": 0.5}),
        ("Adadelta", {"rho": 0.5}),
        ("RMSprop", {"alpha": 0.8, "momentum": 0.5, "centered": True}),
        ("NAdam", {"momentum_decay": 0.1, "weight_decay": 0.5, "decoupled_weight_decay": True}),
        ("LBFGS", {}),
        ("LBFGS", {"lr": 0.3, "max_iter": 1}),
        ("LBFGS", {"lr": 0.3, "max_iter": 3, "history_size": 2}),
        ("LBFGS", {"lr": 0.3, "max_eval": 2}),
        ("LBFGS", {"lr": 0.3, "tolerance_change": 0.01}),
        ("LBFGS", {"lr": 0.3, "tolerance_grad": 0.1}),
    ],
)
def test_optimizer(name, options):
    weights = [leaf(normal(2, 3)), leaf(normal(3))]
    expected = trajectory(getattr(torch.optim, name), mirrored(weights), options)
    # PyTorch keeps NAdam's product of momenta in float32.
    assert_allclose(trajectory(getattr(nn.optim, name), weights, options), expected, rtol=1e-6)


@pytest.mark.parametrize("p", [1, 2, 3.5, np.inf])
def test_clip_grad_norm(p):
    weights = [leaf(normal(2, 3)), leaf(normal(3))]
    twins = mirrored(weights)
    for w in (*weights, *twins):
        (w * w).sum().backward()
    expected = torch.nn.utils.clip_grad_norm_(twins, 0.5, p).item()
    assert nn.optim.clip_grad_norm(weights, 0.5, p) == pytest.approx(expected)
    for w, twin in zip(weights, twins, strict=True):
        assert_allclose(w.grad, twin.grad.numpy())
