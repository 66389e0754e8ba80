import numpy as np
import pytest
from nn_support import leaf, normal
from numpy.testing import assert_allclose, assert_array_equal

from mltk import nn
from mltk.nn._operations import lrn, multi_dot


def plain_lrn(x, size, alpha, beta, k):
    windows = [x[:, max(i - size // 2, 0) : i + (size + 1) // 2] for i in range(x.shape[1])]
    energy = np.stack([(window**2).sum(1) for window in windows], 1)
    return x / (k + alpha / size * energy) ** beta


@pytest.mark.parametrize("size", [1, 2, 4, 5, 20])
def test_lrn_follows_its_formula_on_either_axis(size):
    x = normal(2, 6, 3)
    expected = plain_lrn(x, size, 0.5, 0.6, 2)
    assert_allclose(nn.lrn(x, size, 0.5, 0.6), expected)
    assert_allclose(nn.lrn(x.swapaxes(1, 2), size, 0.5, 0.6, axis=-1), expected.swapaxes(1, 2))


@pytest.mark.parametrize("block_size", [1, 20, 100])
def test_lrn_does_not_depend_on_its_blocks(monkeypatch, block_size):
    def both_ways():
        x = leaf(normal(5, 6, 7))
        y = nn.lrn(x, 4, alpha=1)
        return y, *nn.grad(y, x, normal(5, 6, 7, seed=1))

    whole = both_ways()
    monkeypatch.setattr(lrn, "BLOCK_SIZE", block_size)
    assert_allclose(both_ways(), whole, rtol=1e-12)


def test_lrn_survives_extreme_values_and_empty_batches():
    x = np.array([[1e12, 1, 1, 1, 1, 1]], np.float32)
    assert_allclose(nn.lrn(x, 3, 1), plain_lrn(x.astype(float), 3, 1, 0.75, 2), rtol=1e-5)
    half = np.full((1, 3), 1000, np.float16)
    assert_allclose(nn.lrn(half, 3), plain_lrn(half.astype(float), 3, 1e-4, 0.75, 2), rtol=1e-3)
    assert nn.lrn(np.ones((0, 3, 2)), 3).shape == (0, 3, 2)


@pytest.mark.parametrize(("average", "expected"), [(False, 6), (True, 2)])
def test_repeat_sums_or_averages_the_gradients_of_separate_copies(average, expected):
    x = leaf([1.0])
    a, b, c = nn.repeat(x, 3, average)
    assert not np.shares_memory(a.data, b.data)
    (a + 2 * b + 3 * c).backward()
    assert_allclose(x.grad, [expected])


@pytest.mark.parametrize("shape", [(), (3,), (2, 3), (2, 3, 4)])
def test_joining_equals_numpy(shape):
    parts = [normal(*shape, seed=seed) for seed in range(2)]
    assert_array_equal(nn.dstack(parts).data, np.dstack(parts), strict=True)
    assert_array_equal(nn.stack(parts, -1).data, np.stack(parts, -1), strict=True)


@pytest.mark.parametrize("join", [nn.cat, nn.stack, nn.dstack, nn.multi_dot])
def test_joining_needs_one_input(join):
    x = normal(2, 3)
    assert_array_equal(join([x]).reshape(2, 3), x)
    with pytest.raises(ValueError, match="at least one"):
        join([])


def test_multi_dot_finds_the_cheapest_order():
    splits = multi_dot._cheapest_splits([30, 35, 15, 5, 10, 20, 25])
    assert (splits[0, 6], splits[0, 3], splits[3, 6]) == (3, 1, 5)
    column = np.ones((10**6, 1))  # from left to right, this would need terabytes
    assert_array_equal(nn.multi_dot([column, column.T, column]), 10**6)


def test_greater_equal_keeps_the_type_and_has_no_gradient():
    y = nn.greater_equal(leaf(np.array([0, 0.1, 2, np.nan], np.float32)), 0.1)
    assert_array_equal(y.data, np.array([0, 1, 1, 0], np.float32), strict=True)
    assert not y.requires_grad
    assert_array_equal(nn.greater_equal([0, 1], 0.5).data, np.array([0, 1]), strict=True)


def test_large_inputs_do_not_overflow():
    x = leaf([[1e4, -1e4], [1e4, -1e4]])
    loss = nn.cross_entropy(x, [0, 1])
    assert loss.item() == 1e4
    assert_array_equal(nn.grad(loss, x)[0], [[0, 0], [0.5, -0.5]])
    for function in (nn.sigmoid, nn.softplus, nn.softmax, nn.log_softmax, nn.elu, nn.gelu):
        y = function(x)
        assert np.isfinite([y, *nn.grad(y.sum(), x)]).all()


def test_mse_pairs_a_column_with_a_vector():
    assert nn.mse_loss([[1.0], [2.0]], [1, 4]).item() == 2
    assert nn.mse_loss([1.0, 2.0], [[1], [4]]).item() == 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: nn.lrn(x, 0), "size"),
        (lambda x: nn.lrn(x, 3, k=0), "k must"),
        (lambda x: nn.lrn(x, 3, alpha=np.nan), "alpha"),
        (lambda x: nn.lrn(x, 3, axis=2), "axis"),
        (lambda x: nn.repeat(x, 0), "count"),
        (lambda x: nn.repeat(x, 10**9), "count"),
        (lambda x: nn.cat([x, x.T]), "Cannot join"),
        (lambda x: nn.cat([1.0, 2.0]), "scalar has no axis"),
        (lambda x: nn.stack([x, x.T]), "equal shapes"),
        (lambda x: nn.broadcast_tensors(), "at least one"),
        (lambda x: nn.multi_dot([x, x[0], x.T]), "only at the ends"),
        (lambda x: nn.multi_dot([x @ x.T] * 257), "at most 256"),
        (lambda x: nn.greater_equal(x, [1, 2, 3]), "scalar"),
        (lambda x: nn.cross_entropy(x, [0, 3]), "labels.*0 to 2; got 3"),
        (lambda x: nn.cross_entropy(x, [0, -1]), "labels"),
        (lambda x: nn.cross_entropy(x, [0, 0.5]), "labels"),
        (lambda x: nn.cross_entropy(x, [[0], [1]]), r"\(2, 3\) and \(2, 1\)"),
        (lambda x: nn.cross_entropy(x[:0], []), "empty"),
        (lambda x: nn.mse_loss(x, x[0]), "shape"),
        (lambda x: nn.mse_loss(x, x, "median"), "reduction"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(np.ones((2, 3)))
