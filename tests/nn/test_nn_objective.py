"""The estimators' penalty, class weights and multilabel loss, against scikit-learn's."""

import numpy as np
import pytest
from nn_support import blobs, normal
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.preprocessing import scale
from sklearn.utils import compute_sample_weight

from mltk import nn

X, y = blobs()
X = X.astype(float)
LABELS = (X[:, :3] + X[:, 3:] > 0.5).astype(int)
WEIGHTS = 1 + 9 * abs(normal(30))
QUICK = {"hidden_layer_sizes": 10, "epochs": 15, "learning_rate": 0.05, "random_state": 0}
# Without hidden layers the objective is convex, so both libraries must reach the same minimum.
OURS = {"hidden_layer_sizes": (), "alpha": 3, "weight_decay": 0, "random_state": 0}
THEIRS = {"hidden_layer_sizes": (), "alpha": 3, "solver": "lbfgs", "tol": 1e-9, "random_state": 0}


@pytest.mark.filterwarnings("ignore:scipy.optimize. The `disp`")  # from scikit-learn 1.7.0
@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["unweighted", "weighted"])
@pytest.mark.parametrize("targets", [y, LABELS], ids=["multiclass", "multilabel"])
def test_the_classifier_has_the_objective_of_mlp_classifier(targets, weights):
    ours = nn.NeuralClassifier(optimizer="lbfgs", epochs=5, **OURS).fit(X, targets, weights)
    theirs = MLPClassifier(**THEIRS).fit(X, targets, weights)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-3)
    assert_allclose(ours.predict_log_proba(X), np.log(ours.predict_proba(X)))
    assert_array_equal(ours.predict(X), theirs.predict(X))
    assert_array_equal(ours.classes_, theirs.classes_)
    assert ours.loss_curve_[-1] == pytest.approx(theirs.loss_, rel=1e-5)


@pytest.mark.parametrize("n_targets", [1, 3])
def test_the_regressor_reaches_the_minimum_of_mlp_regressor(n_targets):
    targets = scale(X @ normal(4, n_targets)).squeeze()
    descent = {"solver": "sgd", "learning_rate_init": 0.1, "max_iter": 2000, "tol": 1e-14}
    theirs = MLPRegressor(**THEIRS | descent | {"n_iter_no_change": 100}).fit(X, targets)
    ours = nn.NeuralRegressor(optimizer="lbfgs", epochs=5, **OURS).fit(X, targets)
    assert_allclose(ours.predict(X), theirs.predict(X), atol=2e-3)


def test_alpha_is_divided_by_the_size_of_the_batch():
    options = QUICK | {"batch_size": 10, "optimizer": "sgd"}
    penalized = nn.NeuralClassifier(alpha=0.5, weight_decay=0, **options).fit(X, y)
    decayed = nn.NeuralClassifier(weight_decay=0.05, **options).fit(X, y)
    assert_allclose(penalized.predict_proba(X), decayed.predict_proba(X))


@pytest.mark.parametrize(
    ("targets", "class_weight"),
    [
        (np.minimum(y, 1), "balanced"),
        (np.array(["a", "b", "c"])[y], {"a": 5, "c": 0.5}),
        (y, {0: 2, 1: 3, 2: 1, 7: 9}),
        (LABELS, "balanced"),
        (LABELS, [{0: 1, 1: 4}, {0: 2, 1: 1}, {0: 1, 1: 1}]),
    ],
)
def test_class_weights_are_scikit_learns_sample_weights(targets, class_weight):
    by_class = nn.NeuralClassifier(class_weight=class_weight, alpha=1, **QUICK).fit(X, targets)
    weights = compute_sample_weight(class_weight, targets)
    by_row = nn.NeuralClassifier(alpha=1, **QUICK).fit(X, targets, weights)
    assert_allclose(by_class.predict_proba(X), by_row.predict_proba(X))


def test_balanced_classes_count_the_sample_weights():
    balanced = nn.NeuralClassifier(class_weight="balanced", **QUICK).fit(X, y, WEIGHTS)
    by_row = nn.NeuralClassifier(**QUICK).fit(X, y, WEIGHTS / np.bincount(y, WEIGHTS)[y])
    assert_allclose(balanced.predict_proba(X), by_row.predict_proba(X))


def test_a_class_of_weight_zero_is_listed_but_not_predicted():
    model = nn.NeuralClassifier(class_weight={1: 0}, **QUICK).fit(X, y)
    assert (model.classes_.tolist(), set(model.predict(X))) == ([0, 1, 2], {0, 2})


@pytest.mark.parametrize("form", [sparse.csr_array, np.bool_, np.float32, np.ndarray.tolist])
def test_every_form_of_indicator_matrix_gives_the_same_model(form):
    model = nn.NeuralClassifier(early_stopping=True, **QUICK)
    expected = model.fit(X, LABELS).predict_proba(X)
    assert_array_equal(model.fit(X, form(LABELS)).predict_proba(X), expected)


@pytest.mark.parametrize(
    ("targets", "class_weight", "message"),
    [
        (np.c_[y, y], None, "only 0 and 1"),
        (LABELS + 1, None, "only 0 and 1"),
        (LABELS.astype(str), None, "only 0 and 1"),
        (LABELS, {0: 1, 1: 2}, "list of 3 dicts"),
    ],
)
def test_bad_multilabel_input_is_named(targets, class_weight, message):
    with pytest.raises(ValueError, match=message):
        nn.NeuralClassifier(class_weight=class_weight).fit(X, targets)
