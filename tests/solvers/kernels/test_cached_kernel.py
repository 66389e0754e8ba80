import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from twins import KernelFunction, Problem, classes, kernel_matrix, solver_of

from mltk._solvers.dual import batch
from mltk._solvers.kernels.held.cached_kernel import CachedKernel, cache_bytes_for
from mltk.svm import SVC, SVR

RBF = KernelFunction("rbf", gamma=0.2)


@pytest.mark.parametrize(("n_bytes", "n_slots"), [(0, 0), (700_000, 256), (10**7, 600)])
def test_held_and_fresh_entries_agree_with_numpy(level, worker, n_bytes, n_slots):
    """Targets come and go as under shrinking, and a second problem reuses the memory."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(700, 5))
    K, inner = kernel_matrix(RBF, X, X), RBF.gram(X).centred
    kernel = CachedKernel(inner, 600, n_bytes)
    for _ in range(2):
        rows = rng.permutation(700)[:600]
        solver_of(Problem(rows, *np.zeros((3, 600))), kernel, worker)  # this begins a problem
        for n_targets, n_sources in [(600, 37), (90, 300), (0, 5), (300, 1), (200, 600), (600, 9)]:
            targets, sources = rng.choice(rows, n_targets), rng.permutation(rows)[:n_sources]
            weights = rng.normal(size=(1, n_sources))
            error = kernel.matmul(worker, targets, sources, weights, False)
            error -= K[np.ix_(targets, sources)] @ weights.T
            bound = 2.0**-24 * np.asarray(inner.roundoff)[targets] * abs(weights).sum()
            assert (abs(error[:, 0]) <= bound).all()
            members = rng.choice(rows, 130)
            assert_array_equal(
                kernel.block(worker, members, False), inner.block(worker, members, False)
            )
        assert kernel.n_slots == n_slots


def test_only_costly_entries_are_kept():
    narrow, wide = (classes(1000, n_features)[0] for n_features in (20, 400))
    assert not cache_bytes_for(RBF.gram(narrow).centred, 1000, 10**8)
    assert not cache_bytes_for(KernelFunction("linear").gram(wide).centred, 1000, 10**8)
    assert cache_bytes_for(KernelFunction("poly", 0.01).gram(wide).centred, 1000, 2**21) == 2**21


@pytest.mark.parametrize("estimator", [SVC, SVR])
def test_the_model_is_the_same_on_any_threads_and_without_the_cache(estimator, monkeypatch):
    X, y = classes(2400, 120, n_classes=3)
    X, caches = X / 8, []
    settings = {"kernel": "laplacian", "gamma": 0.1, "tol": 1e-6, "cache_size": 44}
    monkeypatch.setattr(
        batch, "CachedKernel", lambda *args: caches.append(CachedKernel(*args)) or caches[-1]
    )
    one, three = (estimator(n_threads=n, **settings).fit(X, y) for n in (1, 3))
    assert all(cache.n_slots for cache in caches)
    assert caches
    assert_array_equal(one.dual_coef_, three.dual_coef_)
    monkeypatch.setattr(batch, "cache_bytes_for", lambda *args: 0)
    assert_allclose(estimator(**settings).fit(X, y).intercept_, one.intercept_, atol=1e-5)


def test_no_cache_is_made_without_room_for_a_column(monkeypatch):
    X, y = classes(2400, 120, n_classes=3)
    monkeypatch.setattr(batch, "CachedKernel", None)
    assert SVC(kernel="laplacian", gamma=0.01, cache_size=15).fit(X, y).fit_status_ == 0
