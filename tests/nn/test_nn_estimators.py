import pickle
import threading

import numpy as np
import pytest
from nn_cases import OPTIMIZERS
from nn_support import assert_same_arrays, blobs, normal
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_limits

from mltk import nn
from mltk.nn._estimators import base
from mltk.nn._training.progress_bar import EpochBar
from mltk.svm import SVC

X, y = blobs()
QUICK = {"hidden_layer_sizes": 10, "epochs": 15, "learning_rate": 0.05, "random_state": 0}


@parametrize_with_checks([nn.NeuralClassifier(**QUICK), nn.NeuralRegressor(**QUICK)])
def test_scikit_learn_accepts_the_estimators(estimator, check):
    check(estimator)


def test_the_default_classifier_reads_digits():
    model = make_pipeline(StandardScaler(), nn.NeuralClassifier(random_state=0))
    with threadpool_limits(1):  # on a busy machine, BLAS threads slow small products severalfold
        assert cross_val_score(model, *load_digits(return_X_y=True), cv=3).mean() >= 0.92


def test_a_grid_search_tunes_a_network_beside_an_svm():
    networks = [None, nn.Linear(4, 3)]
    grid = [
        {"model": [SVC()]},
        {"model": [nn.NeuralClassifier(**QUICK)], "model__network": networks},
    ]
    search = GridSearchCV(Pipeline([("model", SVC())]), grid, cv=2, error_score="raise").fit(X, y)
    assert_array_equal(search.cv_results_["mean_test_score"] > 0.9, [True] * 3)


@pytest.mark.parametrize("name", OPTIMIZERS)
def test_every_optimizer_trains_by_name(name):
    params = {"rescale_grad": 1000, "lr": 1e-4} if name == "SGLD" else None
    model = nn.NeuralClassifier(10, optimizer=name.lower(), optimizer_params=params, batch_size=5)
    curve = model.set_params(epochs=20, random_state=0).fit(X, y).loss_curve_
    assert curve[-1] < curve[0]


def test_the_regressor_learns_several_targets_in_any_units():
    targets = np.c_[1e6 + 1e4 * X[:, 0], 1e-5 * abs(X[:, 1])]
    assert nn.NeuralRegressor(**QUICK | {"epochs": 60}).fit(X, targets).score(X, targets) > 0.95


def test_a_given_network_is_copied_and_may_take_images():
    network = nn.Sequential(nn.Conv2d(1, 4, 2), nn.Flatten(), nn.Linear(4, 3)).initialize(0)
    before, images = network.state_dict(), X.reshape(-1, 1, 2, 2)
    assert nn.NeuralClassifier(network=network, **QUICK).fit(images, y).score(images, y) == 1
    assert_same_arrays(network.state_dict(), before)


def test_a_network_may_be_built_from_the_shape_of_the_data():
    assert nn.NeuralClassifier(network=nn.Linear, **QUICK).fit(X, y).network_.weight.shape == (3, 4)


def test_sparse_input_gives_the_same_model_in_float32():
    model = nn.NeuralClassifier(dropout=0.2, batch_size=8, **QUICK)
    dense = model.fit(X, y).predict_proba(X)
    assert dense.dtype == np.float32
    assert_allclose(model.fit(sparse.csc_array(X), y).predict_proba(X), dense, rtol=1e-5)


def test_early_stopping_keeps_the_best_weights():
    noise, options = normal(30), QUICK | {"early_stopping": True, "validation_fraction": 0.3}
    stopped = nn.NeuralRegressor(**options | {"epochs": 500}).fit(X, noise)
    best = int(np.argmin(stopped.validation_loss_curve_)) + 1
    assert stopped.n_iter_ == best + stopped.n_iter_no_change
    shorter = nn.NeuralRegressor(**options | {"epochs": best}).fit(X, noise)
    assert_array_equal(stopped.predict(X), shorter.predict(X))


def test_too_few_rows_to_hold_out_are_named():
    with pytest.raises(ValueError, match=r"validation_fraction of 0\.1 from 6 rows"):
        nn.NeuralClassifier(early_stopping=True).fit(X[:6], y[:6])


def test_a_failed_fit_leaves_the_estimator_as_it_was():
    model = nn.NeuralRegressor(**QUICK).fit(X, y)
    before = model.predict(X)
    with pytest.raises(ValueError, match="lower the learning rate"):
        model.set_params(optimizer="sgd", learning_rate=1e6).fit(X[:, :2], 5 * y)
    assert_array_equal(model.predict(X), before)


def test_a_fit_with_a_progress_bar_leaves_no_thread(capsys, monkeypatch):
    started = []
    monkeypatch.setattr(threading.Thread, "start", lambda thread: started.append(thread))
    monkeypatch.setattr(EpochBar, "monitor", None)  # forget one that another bar started
    nn.NeuralClassifier(verbose=True, **QUICK).fit(X, y)
    assert "15/15" in capsys.readouterr().err
    assert not started


def test_a_pickle_from_a_newer_version_is_refused(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(base, "STATE_VERSION", base.STATE_VERSION + 1)
        pickled = pickle.dumps(nn.NeuralClassifier())
    with pytest.raises(ValueError, match=rf"version {base.STATE_VERSION + 1}.*Upgrade"):
        pickle.loads(pickled)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("hidden_layer_sizes", (5, 0)),
        ("activation", "swish"),
        ("dropout", 1),
        ("network", "mlp"),
        ("network", nn.Linear(4, 2)),
        ("optimizer", "newton"),
        ("learning_rate", 0),
        ("weight_decay", -1),
        ("alpha", -1),
        ("warm_start", "yes"),
        ("class_weight", "equal"),
        ("class_weight", {0: -1}),
        ("class_weight", {"0": 2}),
        ("class_weight", [{0: 1}]),
        ("class_weight", {0: 0, 1: 0, 2: 0}),
        ("optimizer_params", 3),
        ("batch_size", 0.5),
        ("epochs", 0),
        ("validation_fraction", 1),
        ("verbose", "yes"),
    ],
)
def test_bad_parameters_are_named(name, value):
    with pytest.raises(ValueError, match=name):
        nn.NeuralClassifier(**{name: value}).fit(X, y)
