import pickle
from concurrent.futures import ThreadPoolExecutor
from operator import iadd, imul, ipow, isub, itruediv

import numpy as np
import pytest
from nn_support import leaf
from numpy.testing import assert_array_equal

from mltk import nn


def test_gradients_accumulate_in_arrays_of_their_own():
    a, b, weights = leaf([1.0, 2.0]), leaf([3.0, 4.0]), np.ones(2)
    (a + b).backward(weights)
    assert not np.shares_memory(a.grad.data, b.grad.data)
    assert not np.shares_memory(a.grad.data, weights)
    (a * b).sum().backward()
    assert_array_equal(a.grad, [4, 5])


def test_a_tensor_copies_its_data_and_converts_back():
    values = np.arange(3.0)
    x = nn.Tensor(values)
    values[0] = 9
    assert_array_equal(np.asarray(x), [0, 1, 2], strict=False)
    assert leaf([1, 2]).dtype == np.float64
    restored = pickle.loads(pickle.dumps(leaf(values) * 2))
    assert restored.requires_grad
    assert_array_equal(restored, 2 * values)


def test_one_element_converts_and_formats_as_a_number():
    assert (int(leaf(2.5)), float(leaf([2.5]))) == (2, 2.5)
    assert f"{leaf(0.126):.2f} {nn.Tensor([1.0])}" == "0.13 Tensor([1.])"


def test_an_array_on_the_left_is_recorded():
    x = leaf([1.0, 2.0])
    (np.eye(2) @ (np.float64(2) * x) + np.ones(2) * x - (np.ones(2) - x)).sum().backward()
    assert_array_equal(x.grad, [4, 4])


def test_scalars_and_integers_do_not_promote_but_doubles_do():
    x = leaf(np.ones(2, np.float32))
    assert (x * np.float64(2) + np.arange(2) / x).dtype == np.float32
    assert nn.cat([x, np.arange(2)]).dtype == np.float32
    y = x * np.ones(2)
    y.sum().backward()
    assert (y.dtype, x.grad.dtype) == (np.float64, np.float32)


def test_a_deep_graph_is_swept_and_freed_without_recursion():
    x = y = leaf(1.0)
    for _ in range(20_000):
        y = y - 1
    y.backward(retain_graph=True)
    del y
    assert x.grad.item() == 1


def test_an_index_array_may_be_reused_before_backward():
    x, rows = leaf([1.0, 2.0]), np.array([0])
    y = x[rows]
    rows[0] = 1
    y.backward()
    assert_array_equal(x.grad, [1, 0])


def test_ties_share_the_gradient_and_powers_of_zero_are_finite():
    x = leaf([0.0, 0.0, -1.0])
    (x.max() + (x**0 + x**2).sum()).backward()
    assert_array_equal(x.grad, [0.5, 0.5, -2])


def test_no_grad_holds_for_one_block_in_one_thread():
    x = leaf(1.0)
    with nn.no_grad(), ThreadPoolExecutor(1) as pool:
        assert not (x * 2).requires_grad
        assert pool.submit(lambda: x * 2).result().requires_grad
    assert (x * 2).requires_grad
    assert not nn.no_grad()(lambda: x * 2)().requires_grad
    assert not x.detach().requires_grad


def test_grad_sums_over_outputs_and_leaves_grad_alone():
    x = leaf([1.0, 2.0])
    middle = x * x
    found = nn.grad([middle, middle.sum()], [x, middle], [[1, 10], None])
    assert_array_equal(found, [[4, 44], [2, 11]])
    assert x.grad is None


def test_a_freed_graph_raises_and_a_retained_one_does_not():
    x = leaf(3.0)
    y = x * x
    assert nn.grad(y, x, retain_graph=True)[0].item() == 6
    assert nn.grad(y, x, create_graph=True)[0].requires_grad
    assert not nn.grad(y, x)[0].requires_grad
    with pytest.raises(RuntimeError, match="freed"):
        y.backward()


def test_an_unused_input_raises_unless_allowed():
    x, unused = leaf(3.0), leaf(1.0)
    with pytest.raises(RuntimeError, match="input 1"):
        nn.grad(x * x, [x, unused])
    assert nn.grad(x * x, [x, unused], allow_unused=True)[1] is None


def test_a_graph_from_before_a_step_is_refused():
    x = leaf(3.0)
    y = x * x
    y.backward(retain_graph=True)
    nn.optim.SGD([x], 0.1).step()
    with pytest.raises(RuntimeError, match="changed"):
        y.backward()


@pytest.mark.parametrize("changed", ["constant", "result"])
def test_a_graph_is_refused_once_a_tensor_that_its_rules_read_has_changed(changed):
    tensors = {"constant": nn.Tensor(2.0)}
    tensors["result"] = (leaf(3.0) * tensors["constant"]).exp()
    tensors[changed].data = 5.0
    with pytest.raises(RuntimeError, match="changed"):
        tensors["result"].backward()


def test_a_constant_gets_no_gradient():
    constant = nn.Tensor(2.0)
    (leaf(3.0) * constant).backward()
    assert constant.grad is None


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: x.backward(), ValueError, "needs a gradient"),
        (lambda x: x.backward(np.ones((2, 1))), ValueError, r"shape \(2,\)"),
        (lambda x: x.detach().sum().backward(), RuntimeError, "no gradient"),
        (lambda x: nn.grad(x.sum(), nn.Tensor(1.0)), RuntimeError, "requires_grad"),
        (lambda x: nn.grad([x, x], x, [x]), ValueError, "2 outputs but 1"),
        (lambda x: nn.grad([], x), ValueError, "outputs"),
        (lambda x: x @ np.ones((3, 2)), ValueError, r"\(2,\) and \(3, 2\)"),
        (lambda x: setattr(x, "data", [1.0]), ValueError, "shape"),
        (lambda x: nn.Tensor(["a"]), TypeError, "real numbers"),
        (lambda x: x + 1j, TypeError, "real numbers"),
    ],
)
def test_misuse_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call(leaf([1.0, 2.0]))


@pytest.mark.parametrize(
    ("operate", "expected"),
    [(iadd, [6, 8]), (isub, [2, 4]), (imul, [8, 12]), (itruediv, [2, 3]), (ipow, [16, 36])],
)
def test_augmented_assignment_changes_only_a_parameter_under_no_grad(operate, expected):
    w = leaf([4.0, 6.0])
    result = w * 1
    assert_array_equal(operate(result, 2), expected)
    assert_array_equal(result, [4, 6])
    with pytest.raises(RuntimeError, match="no_grad"):
        operate(w, 2)
    with nn.no_grad():
        assert operate(w, 2) is w
    assert_array_equal(w, expected)
    with pytest.raises(RuntimeError, match="was changed"):
        result.sum().backward()


def test_a_parameter_is_multiplied_by_a_matrix_in_place():
    w = same = leaf([4.0, 6.0])
    with nn.no_grad():
        w @= np.eye(2)[::-1]
    assert_array_equal(same, [6, 4])
