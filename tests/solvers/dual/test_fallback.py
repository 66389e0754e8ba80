import numpy as np
import pytest
from twins import KernelFunction, classification, kernel_matrix, solver_of, violation_at

from mltk._solvers.dual import Outcome
from mltk._solvers.dual.interior.hessians import DenseHessian
from mltk._solvers.parallel import Cancelled, CancelToken
from mltk._solvers.parallel.budget import MemoryBudget
from mltk._solvers.parallel.pool import ThreadPool, Worker

POLY, RBF = KernelFunction("poly", gamma=0.1, degree=4, coef0=1), KernelFunction("rbf", gamma=0.02)


def solver_for(worker, function, C, n_rows=700, limit=2**27, **settings):
    """A solver for random labels, and a function that gives its true violation."""
    X, problem = classification(n_rows, C=C)
    X = np.random.default_rng(0).permutation(X)
    budget = MemoryBudget(limit)
    solver = solver_of(problem, function.gram(X).centred, worker, budget=budget, **settings)

    def violation():
        return violation_at(problem, kernel_matrix(function, X, X), np.array(solver.variables.beta))

    return solver, budget, violation


@pytest.mark.parametrize(("function", "C"), [(POLY, 1e4), (RBF, 1e7), (RBF, 1e8)])
def test_a_hard_problem_is_certified_after_few_rounds(worker, function, C):
    solver, _, violation = solver_for(worker, function, C)
    assert solver.solve() == Outcome.CERTIFIED
    assert 1 <= solver.fallback.n_rounds <= 2
    assert violation() <= 1e-3


@pytest.mark.parametrize("C", [1, 100])
def test_an_ordinary_problem_takes_no_round(worker, C):
    solver, _, _ = solver_for(worker, RBF, C, n_rows=2000)
    assert solver.solve() == Outcome.CERTIFIED
    assert solver.fallback.n_rounds == 0


def test_a_small_memory_limit_gives_rounds_on_part_of_the_rows(worker):
    solver, budget, violation = solver_for(worker, RBF, 1e8, limit=2**20, max_block_size=256)
    assert solver.solve() == Outcome.CERTIFIED
    assert solver.fallback.n_rounds
    assert 0.9 * 2**20 < budget.peak <= 2**20
    assert violation() <= 1e-3


def test_a_round_stops_when_cancelled_and_returns_its_memory(monkeypatch):
    cancel, factorise, sizes = CancelToken(), DenseHessian.factorise, []

    def cancel_and_factorise(self, block, diagonal):
        cancel.cancel()
        sizes.append(len(block))
        return factorise(self, block, diagonal)

    monkeypatch.setattr(DenseHessian, "factorise", cancel_and_factorise)
    solver, budget, _ = solver_for(Worker(ThreadPool(1, cancel), 0), RBF, 1e8)
    with pytest.raises(Cancelled):
        solver.solve()
    assert sizes == [700]
    with budget.held(budget.limit, Worker(ThreadPool(1, cancel), 0)):  # waiting would raise
        assert budget.peak == budget.limit
