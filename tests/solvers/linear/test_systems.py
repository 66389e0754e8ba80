"""Each way to solve a Newton system, against the explicit matrix."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

from mltk._solvers.linear import systems
from mltk._solvers.linear.design import Design, row_products
from mltk._solvers.linear.l2.joint_system import JointSystem


@pytest.mark.parametrize("n_heavy", [0, 1, 3])
@pytest.mark.parametrize("way", ["rows", "conjugate gradients"])
def test_a_system_with_heavy_columns_is_solved(worker, way, n_heavy):
    rng = np.random.default_rng(0)
    scales = np.where(np.arange(61) < n_heavy, 1e10, 1)
    A, weights, ridge = np.c_[rng.normal(size=(20, 60)), np.ones(20)], *rng.uniform(1, 2, (2, 61))
    design, weights, right = Design((A * scales)[:, :60].copy(), 1, worker), weights[:20], ridge**2
    heavy = systems.heavy_columns(design.column_norms(weights), 20)
    assert heavy.tolist() == list(range(n_heavy))
    if way == "rows":
        gram_of = partial(row_products, design)
        found = systems.inverse_by_rows(design, gram_of, weights, ridge, heavy)(scales * right)
    else:
        found, is_solved = systems.conjugate_gradients(
            lambda d: ridge * d + design.normal_product(weights, d),
            systems.preconditioner(design, weights, ridge, heavy),
            scales * right,
            systems.StepAccuracy(1e-10),
            200,
        )
        assert is_solved
    # In the units of A the system is well conditioned, so LAPACK is an oracle.
    expected = np.linalg.solve(A.T * weights @ A + np.diag(ridge / scales**2), right)
    assert_allclose(found * scales, expected, atol=1e-7)


def test_contrasts_give_the_hessian_of_crammer_singer(worker):
    rng = np.random.default_rng(0)
    A, held, costs = rng.normal(size=(12, 3)), rng.random((12, 4)) < 0.6, rng.uniform(1, 2, 12)
    hessian = sum(
        cost * np.kron(np.diag(h) - np.outer(h, h) / max(h.sum(), 1), np.outer(x, x))
        for cost, h, x in zip(costs, 1.0 * held, np.c_[A, np.ones(12)], strict=True)
    )
    curved = JointSystem(Design(A, 1, worker)).curved_rows(costs[:, None] * held)
    rows = np.array([curved.rows.multiply(unit) for unit in np.eye(16)]).T
    products = [curved.rows.normal_product(curved.curvatures, unit) for unit in np.eye(16)]
    assert_allclose(products, hessian, atol=1e-12)
    assert_allclose(systems.mirrored(curved.column_gram()), hessian, atol=1e-12)
    assert_allclose(systems.mirrored(curved.row_gram(np.ones(16))), rows @ rows.T, atol=1e-12)
