import numpy as np
import pytest
import sklearn.svm
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from twins import classes

from mltk.svm import SVC, NuSVC


@pytest.mark.filterwarnings("ignore::FutureWarning")  # scikit-learn is removing `probability`
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("kind", [SVC, NuSVC])
def test_probabilities_are_libsvms_up_to_the_folds(kind, n_classes):
    X, y = classes(1200, 3, n_classes, seed=3)
    ours, theirs = (
        each(probability=True, random_state=0).fit(X, y)
        for each in (kind, getattr(sklearn.svm, kind.__name__))
    )
    probabilities = ours.predict_proba(X)
    assert_allclose(probabilities.sum(axis=1), 1)
    assert abs(probabilities - theirs.predict_proba(X)).mean() < 0.01
    assert_allclose(ours.predict_log_proba(X), np.log(probabilities))


def test_the_model_and_its_votes_stay_as_they_are():
    X, y = classes(200, n_classes=3)
    plain, calibrated = SVC().fit(X, y), SVC(probability=True).fit(X, y)
    assert_array_equal(calibrated.dual_coef_, plain.dual_coef_)
    assert_array_equal(calibrated.predict(X), plain.predict(X))


def test_only_random_state_decides_the_folds():
    X, y = classes(900, n_classes=3)
    first, again, other = (
        SVC(probability=True, random_state=seed, n_threads=threads).fit(X, y).predict_proba(X)
        for seed, threads in [(1, 1), (1, 3), (2, 1)]
    )
    assert_array_equal(again, first)
    assert not np.array_equal(other, first)


def test_weights_move_probabilities_as_copies_do():
    X, y = classes(800, 2, seed=2)
    weights, model = 1 + 3 * y, SVC(kernel="linear", probability=True, random_state=0)
    plain, weighted = (model.fit(X, y, each).predict_proba(X) for each in (None, weights))
    repeated = model.fit(X.repeat(weights, 0), y.repeat(weights)).predict_proba(X)
    assert abs(weighted - repeated).mean() < 0.01 < abs(plain - repeated).mean()


@pytest.mark.parametrize("n_rows", [2, 3, 10])
def test_on_tiny_data_they_never_rank_against_the_decision_function(n_rows):
    y = np.arange(n_rows) % 2
    X = 3 * np.random.default_rng(0).normal(size=(n_rows, 20)) + y[:, None]
    model = SVC(probability=True, random_state=0).fit(X, y)
    assert (np.diff(model.predict_proba(X)[np.argsort(model.decision_function(X)), 1]) >= 0).all()


def test_they_must_be_asked_for_before_the_fit():
    X, y = classes(30)
    with pytest.raises(NotFittedError, match="probability=False"):
        SVC().fit(X, y).set_params(probability=True).predict_proba(X)
