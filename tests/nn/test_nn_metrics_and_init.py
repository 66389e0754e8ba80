import numpy as np
import pytest
from nn_support import normal
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.metrics import accuracy_score, log_loss, mean_squared_error

from mltk.nn import init
from mltk.nn.metrics import MSE, Accuracy, CrossEntropy

LABELS, LOGITS = np.arange(20) % 3, normal(20, 3)
PROBABILITIES = softmax(LOGITS, axis=1)


@pytest.mark.parametrize(
    ("metric", "preds", "expected"),
    [
        (Accuracy(), LOGITS, accuracy_score(LABELS, LOGITS.argmax(1))),
        (Accuracy(), LOGITS.argmax(1), accuracy_score(LABELS, LOGITS.argmax(1))),
        (CrossEntropy(), PROBABILITIES, log_loss(LABELS, PROBABILITIES)),
        (CrossEntropy(from_logits=True), LOGITS, log_loss(LABELS, PROBABILITIES)),
        (MSE(), LOGITS[:, :1], mean_squared_error(LABELS, LOGITS[:, 0])),
    ],
)
def test_uneven_batches_give_the_score_of_the_whole(metric, preds, expected):
    for rows in (slice(1), slice(1, 1), slice(1, None)):
        metric.update(LABELS[rows], preds[rows])
    assert metric.get() == pytest.approx(expected)
    metric.reset()
    assert np.isnan(metric.get())


def test_ties_go_to_the_first_class_and_zero_probabilities_are_floored():
    accuracy, entropy = Accuracy(), CrossEntropy()
    accuracy.update([0], [[0.5, 0.5]])
    entropy.update([0], [[0, 1]])
    assert (accuracy.get(), entropy.get()) == (1, pytest.approx(-np.log(1e-15)))


@pytest.mark.parametrize(
    ("metric", "labels", "preds", "message"),
    [
        (Accuracy(), LABELS[1:], LOGITS, "shape"),
        (Accuracy(strict=True), LABELS[:, None], LOGITS, "shape"),
        (Accuracy(), LABELS, LOGITS[:, 0], "whole numbers"),
        (Accuracy(), LABELS, LOGITS * np.nan, "NaN"),
        (CrossEntropy(), LABELS + 1, PROBABILITIES, "0 to 2; got 3"),
        (CrossEntropy(), LABELS, LOGITS, "from_logits"),
        (MSE(), LABELS, LOGITS, "shape"),
        (MSE(strict=True), LABELS, LOGITS[:, :1], "shape"),
    ],
)
def test_bad_batches_are_named(metric, labels, preds, message):
    with pytest.raises(ValueError, match=message):
        metric.update(labels, preds)


@pytest.mark.parametrize(("fan", "connections"), [("in", 120), ("out", 600), ("avg", 360)])
def test_xavier_has_the_stated_scale(fan, connections):
    shape, scale = (100, 20, 2, 3), np.sqrt(2 / connections)
    assert 0.99 * scale < abs(init.xavier(shape, 0, "uniform", fan, 2)).max() <= scale
    assert init.xavier(shape, 0, "gaussian", fan, 2).std() == pytest.approx(scale, rel=0.03)


def test_a_seed_and_its_generator_draw_alike():
    assert_array_equal(init.xavier((3, 2), 5), init.xavier((3, 2), np.random.default_rng(5)))
    assert (init.xavier((3, 2), 5) != init.xavier((3, 2), 6)).all()


def test_bilinear_is_centred_for_every_channel_pair():
    kernel = np.outer([0.5, 1, 0.5], [0.25, 0.75, 0.75, 0.25])
    assert_allclose(init.bilinear((2, 3, 3, 4)), np.tile(kernel, (2, 3, 1, 1)))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: init.xavier((3,), 0), "two or more"),
        (lambda: init.xavier((3, 3), None), "rng"),
        (lambda: init.xavier((3, 3), 0, fan="both"), "fan"),
        (lambda: init.xavier((3, 3), 0, "cauchy"), "distribution"),
        (lambda: init.bilinear((3, 3)), "four"),
    ],
)
def test_bad_initializer_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
