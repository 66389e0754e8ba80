import numpy as np
import pytest
from nn_support import assert_same_arrays, blobs
from numpy.testing import assert_allclose

from mltk import nn

X, y = blobs()


def batches(size=8, **options):
    return nn.BatchIterator(X, y, size, **options)


def test_the_defaults_are_small_weights_and_plain_sgd():
    trained, by_hand = nn.Linear(4, 3), nn.Linear(4, 3).initialize(0, nn.init.uniform)
    history = nn.fit(trained, batches(), 2, rng=0)
    for _ in range(2):
        for batch in batches():
            loss = nn.cross_entropy(by_hand(X[batch.rows]), y[batch.rows])
            weights = by_hand.parameters()
            for w, gradient in zip(weights, nn.grad(loss, weights), strict=True):
                w.data -= 0.01 * gradient.data
    assert_same_arrays(trained.state_dict(), by_hand.state_dict())
    assert list(history) == ["loss", "accuracy"]


def test_validation_scores_each_row_once_without_dropout(capsys):
    network = nn.Sequential(nn.Dropout(0.2), nn.Linear(4, 3))
    metrics = [nn.metrics.Accuracy(), nn.metrics.CrossEntropy(from_logits=True)]
    history = nn.fit(
        network, batches(), 10, metrics=metrics, validation=batches(7), rng=0, progress_bar=True
    )
    expected = nn.cross_entropy(nn.predict(network, X), y).item()
    assert history["validation_loss"][-1] == pytest.approx(expected, rel=1e-5)
    assert history["validation_cross_entropy"][-1] == pytest.approx(expected, rel=1e-5)
    assert history["validation_accuracy"][-1] == 1
    assert "10/10" in capsys.readouterr().err


def test_padding_stays_out_of_the_metrics():
    network, targets = nn.Linear(4, 1).initialize(0), y.astype(float)
    idle = nn.optim.SGD(network.parameters(), lr=0)
    history = nn.fit(network, nn.BatchIterator(X, targets, 8), 1, loss=nn.mse_loss, optimizer=idle)
    assert history["mse"] == [pytest.approx(nn.mse_loss(network(X), targets).item(), rel=1e-5)]


def test_a_loss_of_ones_own_gets_no_metric_that_might_not_fit():
    def absolute_error(output, targets):
        return abs(output[:, 0] - targets).mean()

    history = nn.fit(nn.Linear(4, 1), nn.BatchIterator(X, X[:, 0]), 2, loss=absolute_error, rng=0)
    assert list(history) == ["loss"]
    assert history["loss"][1] < history["loss"][0]


def test_callbacks_run_in_order_and_can_stop_training():
    calls = []

    def after_epoch(progress):
        calls.append(progress.epoch)
        return progress.epoch == 4

    history = nn.fit(
        nn.Linear(4, 3),
        batches(15),
        9,
        begin_epoch=3,
        rng=0,
        batch_callbacks=lambda progress: calls.append((progress.epoch, progress.batch)),
        epoch_callbacks=[after_epoch],
    )
    assert calls == [(3, 0), (3, 1), 3, (4, 0), (4, 1), 4]
    assert len(history["loss"]) == 2


@pytest.mark.parametrize("handle", ["pad", "discard", "roll_over"])
def test_predict_returns_every_row_in_order_and_restores_the_mode(handle):
    network = nn.Sequential(nn.Dropout(), nn.Linear(4, 3)).initialize(0)
    found = nn.predict(network, batches(shuffle=True, last_batch_handle=handle, rng=0))
    assert_allclose(found, network[1](X), atol=1e-6)
    assert network[0].training


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rng": None}, "rng is required"),
        ({"begin_epoch": 3}, "num_epoch"),
        ({"batches": nn.BatchIterator(X)}, "no labels"),
        ({"batches": batches(31, last_batch_handle="discard")}, "discarded"),
        ({"batches": nn.BatchIterator(X, y + 1)}, "labels"),
        ({"batches": nn.BatchIterator(X * np.nan, y)}, "loss is nan"),
        ({"optimizer": nn.optim.Adam(nn.Linear(1, 1).parameters())}, "none of this network"),
        ({"optimizer": "adam"}, "optimizer"),
        ({"initializer": "xavier"}, "initializer"),
        ({"loss": lambda output, labels: output}, "one number"),
        ({"metrics": [nn.metrics.MSE(), nn.metrics.MSE()]}, "distinct names"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        nn.fit(nn.Linear(4, 3), **{"batches": batches(), "num_epoch": 2, "rng": 0} | options)
