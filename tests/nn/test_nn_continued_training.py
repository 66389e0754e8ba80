"""partial_fit and warm_start."""

import pickle

import numpy as np
import pytest
from nn_support import blobs, normal
from numpy.testing import assert_allclose, assert_array_equal

from mltk import nn

X, y = blobs()
OPTIONS = {"hidden_layer_sizes": 10, "learning_rate": 0.05, "batch_size": 8, "random_state": 0}
BOTH = pytest.mark.parametrize("kind", [nn.NeuralClassifier, nn.NeuralRegressor])


def partial_fit(model, *data):
    classes = {"classes": [0, 1, 2]} if isinstance(model, nn.NeuralClassifier) else {}
    return model.partial_fit(*data, **classes)


@BOTH
@pytest.mark.parametrize("first_by_fit", [False, True])
def test_calls_of_partial_fit_are_the_epochs_of_fit_even_across_pickles(kind, first_by_fit):
    schedule = {"schedule": nn.optim.CosineSchedule(20)}
    options = OPTIONS | {"dropout": 0.2, "alpha": 0.1, "optimizer_params": schedule}
    data = X, y, 1 + abs(normal(30))
    model = kind(epochs=1, **options)
    model = model.fit(*data) if first_by_fit else partial_fit(model, *data)
    for _ in range(3):
        model = pickle.loads(pickle.dumps(model)).partial_fit(*data)
    assert model.loss_curve_ == kind(epochs=4, **options).fit(*data).loss_curve_
    assert model.n_iter_ == 1


@BOTH
def test_a_warm_start_continues_from_the_weights(kind):
    options = OPTIONS | {"optimizer": "sgd", "dropout": 0.2}  # plain SGD has no state to lose
    warm = kind(epochs=3, warm_start=True, **options).fit(X, y).fit(X, y)
    assert warm.loss_curve_ == kind(epochs=6, **options).fit(X, y).loss_curve_
    assert warm.n_iter_ == 3
    first_epochs = warm.loss_curve_[:3]
    assert warm.set_params(warm_start=False).fit(X, y).loss_curve_ == first_epochs


def test_a_warm_start_holds_out_the_same_rows():
    model = nn.NeuralRegressor(epochs=1, learning_rate=1e-12, early_stopping=True, warm_start=True)
    first, second = model.fit(X, y).fit(X, y).validation_loss_curve_
    assert second == pytest.approx(first)


def test_a_stream_of_single_rows_is_learned_in_any_units():
    rows = normal(300, 2)
    targets = 1e6 + 1e4 * rows[:, 0]
    model = nn.NeuralRegressor(**OPTIONS | {"learning_rate": 0.01})
    for row, target in zip(rows, targets, strict=True):
        model.partial_fit([row], [target])
    assert model.score(rows, targets) > 0.95
    assert_allclose(model.target_scale_, targets[:30].std())


def test_class_weights_count_in_a_stream_of_single_rows():
    model = nn.NeuralClassifier((), class_weight={"b": 9}, learning_rate=0.1, random_state=0)
    for label in "ab" * 60:
        model.partial_fit([[0.0]], [label], classes=["b", "a"])
    assert_allclose(model.predict_proba([[0.0]]), [[0.1, 0.9]], atol=0.03)


def test_multilabel_targets_are_learned_incrementally():
    labels, model = np.c_[y == 0, y < 2], nn.NeuralClassifier(**OPTIONS)
    for _ in range(10):
        model.partial_fit(X, labels, classes=[0, 1])
    assert_array_equal(model.predict(X), labels)


@pytest.mark.parametrize("optimizer", ["adam", "rmsprop"])
def test_new_parameters_apply_to_the_next_call(optimizer):
    model = nn.NeuralRegressor(**OPTIONS).partial_fit(X, y)
    before = model.predict(X)
    model.set_params(optimizer=optimizer, learning_rate=1e-12).partial_fit(X, y + 5)
    assert_allclose(model.predict(X), before, atol=1e-6)


@BOTH
def test_a_call_that_diverges_changes_nothing(kind):
    model = partial_fit(kind(optimizer="sgd", **OPTIONS), X, y)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match="lower the learning rate"):
        model.partial_fit(X * np.float32(1e30), y)
    assert pickle.dumps(model) == before


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.partial_fit(X, y + 1), r"labels \[3\]"),
        (lambda model: model.partial_fit(X, y.astype(str)), "not in classes_"),
        (lambda model: model.partial_fit(X, y, classes=range(4)), "same classes"),
        (lambda model: model.partial_fit(X, np.eye(3)[y]), "multilabel in every call"),
        (lambda model: model.partial_fit(X[:, :2], y), "2 features"),
        (lambda model: model.fit(X, y % 2), "warm_start needs the same classes"),
        (lambda model: model.fit(X[:, :2], y), "2 features"),
        (lambda model: model.set_params(early_stopping=True).partial_fit(X, y), "early_stopping"),
        (lambda model: model.set_params(class_weight="balanced").partial_fit(X, y), "balanced"),
        (lambda _: nn.NeuralClassifier().partial_fit(X, y), "classes must be passed"),
        (lambda _: nn.NeuralRegressor().partial_fit(X, y).partial_fit(X, X), "4 targets"),
    ],
)
def test_what_cannot_continue_the_training_is_named(call, message):
    model = nn.NeuralClassifier(epochs=1, warm_start=True).fit(X, y)
    with pytest.raises(ValueError, match=message):
        call(model)


@BOTH
def test_lbfgs_has_no_partial_fit(kind):
    assert not hasattr(kind(optimizer="lbfgs"), "partial_fit")
