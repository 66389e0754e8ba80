"""The compiled loops over class pairs, against plain sums and against LIBSVM."""

from itertools import combinations

import numpy as np
import pytest
import sklearn.svm
from numpy.testing import assert_allclose, assert_array_equal
from twins import classes

from mltk._solvers.models.one_vs_one import (
    count_votes,
    coupled_probabilities,
    pair_sums,
    summed_margins,
)
from mltk.compare import kkt_violations
from mltk.svm import SVC, NuSVC


@pytest.mark.parametrize("n_rows", [1, 8, 21])
def test_pair_sums_weigh_both_classes_of_each_pair(level, n_rows):
    rng, sizes = np.random.default_rng(0), np.array([3, 0, 40, 17, 1])
    labels = np.arange(5).repeat(sizes)
    K, coef = rng.normal(size=(sizes.sum(), n_rows)).T, rng.normal(size=(4, sizes.sum()))
    expected = [
        K @ (coef[second - 1] * (labels == first) + coef[first] * (labels == second))
        for first, second in combinations(range(5), 2)
    ]
    assert_allclose(pair_sums(K, coef, sizes), expected, atol=1e-13)


def test_votes_and_margins_follow_the_signs_and_a_zero_follows_the_priority():
    values = np.array([[2.0, 0.0], [-1.0, 0.0], [0.5, 0.0]])
    assert count_votes(values, np.array([1, 2, 0])).T.tolist() == [[1, 1, 1], [1, 2, 0]]
    assert summed_margins(values, 3)[:, 0].tolist() == [1.0, -1.5, 0.5]


def test_coupling_recovers_probabilities_that_the_pairs_agree_on():
    p = np.array([0.5, 0.0, 0.1, 0.15, 0.25])
    with np.errstate(divide="ignore"):
        values = np.log([[p[first] / p[second]] for first, second in combinations(range(5), 2)])
    sigmoids = np.array([[-1.0], [0.0]]).repeat(10, axis=1)
    found = coupled_probabilities(values, sigmoids, np.array([3, 0, 4, 2]), 5)
    assert_allclose(found, [p], atol=2e-3)


@pytest.mark.parametrize(
    "call",
    [
        lambda: pair_sums(np.ones((1, 4)), np.ones((2, 4)), np.array([1, 1, 1])),
        lambda: count_votes(np.ones((2, 1)), np.arange(3)),
        lambda: summed_margins(np.ones((2, 1)), 3),
        lambda: coupled_probabilities(np.ones((3, 1)), np.ones((2, 2)), np.arange(3), 3),
        lambda: coupled_probabilities(np.ones((3, 1)), np.ones((2, 3)), np.array([0, 3]), 3),
    ],
)
def test_shapes_that_disagree_are_refused(call):
    with pytest.raises(ValueError, match="do not"):
        call()


@pytest.mark.parametrize("kind", [SVC, NuSVC])
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_many_small_classes_give_libsvms_values_on_any_number_of_threads(kind, kernel):
    X, y = classes(10, n_features=30)[0], np.arange(240) % 40
    X = np.random.default_rng(0).normal(size=(240, 30)) + X[y % 10]
    options = {"kernel": kernel, "tol": 1e-8, "decision_function_shape": "ovo"}
    alone, shared = (kind(n_threads=n, **options).fit(X, y) for n in (1, 3))
    oracle = getattr(sklearn.svm, kind.__name__)(**options).fit(X, y)
    assert_array_equal(alone.dual_coef_, shared.dual_coef_)
    assert kkt_violations(shared, X, y).max() <= 1e-7
    for rows in (X[:1], X[:11], X):
        assert_allclose(shared.decision_function(rows), oracle.decision_function(rows), atol=1e-3)
