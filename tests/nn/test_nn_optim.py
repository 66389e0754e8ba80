"""What the optimizers share. Their formulas are checked against PyTorch's and MXNet's."""

import pickle

import numpy as np
import pytest
from nn_cases import FIRST_ORDER, OPTIMIZERS
from nn_support import leaf, normal
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import rosen

from mltk import nn
from mltk.nn import optim


def descend(optimizer, steps):
    """Minimize the squared distance of every parameter from 1."""

    def closure():
        optimizer.zero_grad()
        loss = sum(((w - 1) ** 2).sum() for w in optimizer.parameters())
        loss.backward()
        return loss

    for _ in range(steps):
        optimizer.step(closure)
    return np.concatenate([w.data.ravel() for w in optimizer.parameters()])


def test_the_cases_cover_every_optimizer():
    classes = {name: kind for name, kind in vars(optim).items() if isinstance(kind, type)}
    found = {name for name, kind in classes.items() if issubclass(kind, optim.Optimizer)}
    assert found == {"Optimizer", *OPTIMIZERS}


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_every_optimizer_finds_a_minimum(name):
    weights = [leaf(np.array([-1, 3], np.float32)), leaf(np.float32(0))]
    found = descend(OPTIMIZERS[name](weights), 150)
    assert found.dtype == np.float32
    assert_allclose(found, 1, atol=0.25)


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_saved_state_and_pickles_carry_on_exactly(name):
    first = OPTIMIZERS[name]([leaf(normal(4))])
    second = OPTIMIZERS[name]([leaf(descend(first, 2))])
    state, pickled = first.state_dict(), pickle.dumps(first)
    expected = descend(first, 4)
    second.load_state_dict(state)
    assert_array_equal(descend(second, 4), expected)
    assert_array_equal(descend(pickle.loads(pickled), 4), expected)


@pytest.mark.parametrize("name", FIRST_ORDER)
def test_steps_change_neither_gradients_nor_idle_parameters(name):
    w, idle = leaf(normal(3)), leaf([5.0])
    optimizer = FIRST_ORDER[name]([w, idle], weight_decay=0.1)
    w.grad = nn.Tensor([1.0, 2.0, 3.0])
    for _ in range(3):
        optimizer.step()
    assert_array_equal(w.grad, [1, 2, 3])
    assert idle.item() == 5


@pytest.mark.parametrize("name", FIRST_ORDER)
def test_float16_weights_follow_a_float32_master(name):
    start = normal(5).astype(np.float16)
    half, single = leaf(start), leaf(start.astype(np.float32))
    optimizers = FIRST_ORDER[name]([half], multi_precision=True), FIRST_ORDER[name]([single])
    for step in range(6):
        half.grad = single.grad = nn.Tensor(normal(5, seed=step).astype(np.float16))
        for optimizer in optimizers:
            optimizer.step()
    assert_array_equal(half.data, single.data.astype(np.float16), strict=True)
    with pytest.warns(UserWarning, match="multi_precision"):
        FIRST_ORDER[name]([half])


@pytest.mark.parametrize("name", FIRST_ORDER)
def test_row_sparse_gradients_are_lazy_or_dense(name):
    sparse, dense = leaf(normal(3, 2)), leaf(normal(3, 2))
    optimizers = [FIRST_ORDER[name]([w]) for w in (sparse, dense)]
    for rows in ([0, 1, 2], [2, 0, 2]):
        before = sparse.data.copy()
        sparse.grad = nn.RowSparse(rows, normal(3, 2, seed=1), (3, 2))
        dense.grad = nn.Tensor(sparse.grad)
        for optimizer in optimizers:
            optimizer.step()
    lazy = name in ("SGD", "Adam", "AdamW", "Adagrad", "FTRL")
    assert_array_equal(sparse[::2], dense[::2])
    assert_array_equal(sparse[1], before[1] if lazy else dense[1])


def test_given_names_only_weights_and_gammas_decay():
    named = {name: leaf(1.0) for name in ("fc_weight", "0.weight", "bn_gamma", "fc_bias")}
    for w in named.values():
        w.grad = nn.Tensor(0.0)
    optim.SGD(named, lr=1, weight_decay=0.5).step()
    assert [w.item() for w in named.values()] == [0.5, 0.5, 0.5, 1]


@pytest.mark.parametrize(
    ("schedule", "factors"),
    [
        (optim.StepSchedule(2, 0.5), [1, 1, 0.5, 0.5, 0.25]),
        (optim.MultiStepSchedule([1, 4], 0.5), [1, 0.5, 0.5, 0.5, 0.25]),
        (optim.CosineSchedule(2, 0.2), [1, 0.6, 0.2, 0.2, 0.2]),
        (optim.WarmupSchedule(2, optim.StepSchedule(1, 0.5)), [0.5, 1, 1, 0.5, 0.25]),
    ],
)
def test_schedules_scale_each_step(schedule, factors):
    w = leaf(0.0)
    w.grad = nn.Tensor(-1.0)
    optimizer = optim.SGD([w], lr=2, schedule=schedule)
    for expected in 2 * np.cumsum(factors):
        optimizer.step()
        assert w.item() == pytest.approx(expected)


def test_sgld_has_the_stated_drift_and_noise():
    w = leaf(np.ones(40_000))
    w.grad = nn.Tensor(np.full(w.shape, 3.0))
    optim.SGLD([w], lr=0.04, weight_decay=2, rng=0).step()
    assert w.data.mean() == pytest.approx(1 - 0.02 * 5, abs=0.004)
    assert w.data.var() == pytest.approx(0.04, rel=0.03)


def test_the_line_search_solves_rosenbrock():
    w = leaf([-1.2, 1.0])
    optimizer = optim.LBFGS([w], max_iter=200, line_search_fn="strong_wolfe")

    def closure():
        optimizer.zero_grad()
        loss = 100 * (w[1] - w[0] ** 2) ** 2 + (1 - w[0]) ** 2
        loss.backward()
        return loss

    assert optimizer.step(closure).item() == pytest.approx(rosen([-1.2, 1.0]))
    assert_allclose(w, 1, atol=1e-4)


@pytest.mark.parametrize(("p", "norm"), [(1, 7), (2, 5), (np.inf, 4)])
def test_clip_grad_norm_scales_dense_and_sparse_gradients_together(p, norm):
    dense, sparse, idle = leaf([0.0]), leaf([0.0, 0.0]), leaf(0.0)
    dense.grad, sparse.grad = nn.Tensor([3.0]), nn.RowSparse([1], [-4.0], (2,))
    assert optim.clip_grad_norm([dense, sparse, idle], 100, p) == pytest.approx(norm)
    assert optim.clip_grad_norm([dense, sparse, idle], 1, p) == pytest.approx(norm)
    assert_allclose(np.r_[dense.grad, sparse.grad], np.array([3, 0, -4]) / (norm + 1e-6))


def stepped(kind, w, gradient, **options):
    w.grad = gradient
    optimizer = kind([w], **options)
    optimizer.step()
    return optimizer


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda w: optim.SGD([w], lr=-1), "lr"),
        (lambda w: optim.SGD([w], 0.1, nesterov=True), "nesterov"),
        (lambda w: optim.SGD([], 0.1), "no parameters"),
        (lambda w: optim.SGD([w, w], 0.1), "twice"),
        (lambda w: optim.SGD([w * 2], 0.1), "result of an operation"),
        (lambda w: optim.Adam([w.data]), "params"),
        (lambda w: optim.Adam([w], betas=(0.9, 1)), r"betas\[1\]"),
        (lambda w: optim.Adam([w], clip_gradient=0), "clip_gradient"),
        (lambda w: optim.Adam([w], schedule=0.5), "schedule"),
        (lambda w: optim.MultiStepSchedule(3), "milestones"),
        (lambda w: optim.LBSGD([w], warmup_strategy="cubic"), "warmup_strategy"),
        (lambda w: optim.SGLD([w], rng=None), "rng"),
        (lambda w: optim.clip_grad_norm(w, -1), "max_norm"),
        (lambda w: nn.RowSparse([2], [1.0], (2,)), "indices"),
        (lambda w: stepped(optim.Adam, w, nn.Tensor([1.0])), "gradient of shape"),
        (
            lambda w: stepped(optim.Adagrad, w, nn.RowSparse([0], [1.0], (2,)), weight_decay=1),
            "weight_decay",
        ),
        (lambda w: optim.Adam([w]).load_state_dict(None), "state_dict"),
        (lambda w: optim.Adam([w]).load_state_dict({"version": 2}), "version 2.*Upgrade"),
        (lambda w: optim.Adam([w]).load_state_dict(optim.FTRL([w]).state_dict()), "FTRL"),
        (
            lambda w: optim.Adam([leaf(1.0)]).load_state_dict(
                stepped(optim.Adam, w, w.detach()).state_dict()
            ),
            "shape",
        ),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(leaf([1.0, 2.0]))
