"""`fit_on_dask` on a real cluster of worker processes, which listens on loopback alone."""

import hashlib
import os
import pickle
import signal
import sys
import threading
import time
from collections import Counter
from functools import partial

import dask.hashing
import numpy as np
import psutil
import pytest
import scipy.sparse as sp
from distributed import Client
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import linear_kernel
from sklearn.pipeline import make_pipeline

from mltk._solvers import costs
from mltk.compare import kkt_violations
from mltk.distributed import _cluster, _fit, _rows, fit_on_dask
from mltk.svm import SVC, SVR, LinearSVC, NuSVC, NuSVR, OneClassSVM

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::ResourceWarning")

N_WORKERS = 2
SMALL_CACHE = {"cache_size": 4}  # too small for the whole matrix, which would need no products
rng = np.random.default_rng(0)
X = rng.random((900, 6))
TARGETS = np.sin(5 * X[:, 0]) + X[:, 1] + 0.2 * rng.normal(size=len(X))
WEIGHTS = rng.integers(0, 3, len(X))


def labels(n_classes):
    return TARGETS.argsort().argsort() * n_classes // len(X)


@pytest.fixture
def client(cluster):
    with Client(cluster) as connected:
        connected.wait_for_workers(N_WORKERS, timeout=60)  # the cluster restarts those that died
        yield connected
        wait_until(lambda: is_empty(cluster, connected))


@pytest.fixture
def sent(monkeypatch):
    """Send even the products of small problems, and list each message's name and bytes."""
    monkeypatch.setattr(_fit, "LEAST_PRODUCTS", 0)
    monkeypatch.setattr(costs, "REMOTE_PRODUCT", 1e5)
    monkeypatch.setattr(costs, "REMOTE_TASK", 1)
    monkeypatch.setattr(costs, "SEND_BYTE", 0)
    messages = []

    def listing(method):
        def call(self, name, *arguments):
            [function] = filter(callable, arguments)
            messages.append((name, len(pickle.dumps(function))))
            return method(self, name, *arguments)

        return call

    for name in ("submit", "map"):
        monkeypatch.setattr(_cluster.Cluster, name, listing(getattr(_cluster.Cluster, name)))
    return messages


def counts(messages):
    return Counter(name for name, _ in messages)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def is_empty(cluster, client):
    tasks = client.run(lambda dask_worker: len(dask_worker.state.tasks) + len(dask_worker.data))
    return not cluster.scheduler.tasks and not any(tasks.values())


def on_wait(monkeypatch, number, action):
    """Act when the driver has submitted tasks, and is about to wait for them once more."""
    real, calls = _cluster.Cluster.as_completed, []

    def call(*arguments):
        calls.append(None)
        if len(calls) == number:
            action()
        return real(*arguments)

    monkeypatch.setattr(_cluster.Cluster, "as_completed", call)


def assert_as_local(estimator, rows, y, weights=None, atol=1e-9):
    local = clone(estimator).fit(rows, y, sample_weight=weights)
    assert fit_on_dask(estimator, rows, y, sample_weight=weights) is estimator
    assert vars(pickle.loads(pickle.dumps(estimator))).keys() == vars(local).keys()
    method = "decision_function" if hasattr(local, "decision_function") else "predict"
    for name in [method] + ["predict_proba"] * hasattr(local, "predict_proba"):
        assert_allclose(getattr(estimator, name)(rows), getattr(local, name)(rows), atol=atol)
    violations = kkt_violations(estimator, rows, y, 1.0 if weights is None else weights)
    assert violations.max() <= estimator.tol


@pytest.mark.parametrize(
    "estimator",
    [
        SVC(),
        SVC(kernel="poly", degree=2, coef0=1),
        SVC(kernel="sigmoid", gamma=0.1),
        NuSVC(kernel="laplacian"),
        SVR(kernel="chi2"),
        NuSVR(),
        OneClassSVM(),
    ],
    ids=repr,
)
def test_one_problem_is_sharded(client, sent, estimator):
    y = labels(2) if is_classifier(estimator) else TARGETS
    assert_as_local(estimator.set_params(**SMALL_CACHE), X, y, WEIGHTS, atol=2 * estimator.tol)
    assert counts(sent).keys() == {"shard", "product"}


def test_dask_does_not_hash_the_data_of_a_round(client, monkeypatch):
    """It would do so on the driver, for every task of every round."""
    pytest.importorskip("dask.tokenize", reason="older Dask binds md5 before a spy can replace it")
    md5, n_hashed = hashlib.md5, []

    def counted(data=b"", **options):
        n_hashed.append(len(data))
        return md5(data, **options)

    monkeypatch.setattr(hashlib, "md5", counted)
    monkeypatch.setattr(dask.hashing, "hashers", [lambda data: counted(data).digest()])
    payload = X.tobytes()
    client.gather(client.map(lambda place: payload[place], [0]))
    assert max(n_hashed) > X.nbytes  # the spy sees what Dask hashes by default
    n_hashed.clear()
    futures = _cluster.Cluster(client).map("product", partial(np.take, X), [0, 7])
    assert client.gather(futures) == [X[0, 0], X[1, 1]]
    assert sum(n_hashed) < X.nbytes


@pytest.mark.parametrize(
    "rows",
    [
        X + 1e9,
        X + 1e7 * (X[:, :1] > 0.8),
        np.round(X[:, [0, 1, 2, 3, 4, 5] * 40] ** np.arange(1, 241) * 255),
        (np.c_[X, rng.random((len(X), 60))] > 0.7).astype(float),
        sp.hstack([X[:, :2], sp.random(len(X), 100, 0.05, random_state=0)], format="csr"),
        sp.hstack([sp.random(len(X), 9000, 0.001, random_state=0), sp.csr_array((900, 10**6))]),
    ],
    ids=["shifted", "far", "pixels", "binary", "sparse", "wide"],
)
def test_every_layout_of_the_rows(client, sent, rows):
    rows = sp.csr_array(rows) if sp.issparse(rows) else rows
    gamma = 1 if rows.max() > 1e6 else "scale"
    assert_as_local(SVC(gamma=gamma, **SMALL_CACHE), rows, labels(2), atol=2e-3)
    assert counts(sent).keys() == {"shard", "product"}


@pytest.mark.parametrize(
    ("estimator", "storage"),
    [(SVC(), np.asarray), (SVC(kernel="linear"), sp.csr_array), (NuSVC(nu=0.8), sp.csr_array)],
    ids=["rbf", "linear", "nu"],
)
def test_pairs_and_folds_are_tasks(client, sent, monkeypatch, estimator, storage):
    monkeypatch.setattr(costs, "REMOTE_PRODUCT", 1e99)  # no product of held-out rows is sent
    estimator.set_params(probability=True, random_state=0, **SMALL_CACHE)
    assert_as_local(estimator, storage(X + 3), np.array(list("dacb"))[labels(4)], WEIGHTS)
    assert counts(sent)["solve"] > 5
    assert (counts(sent)["shard"], counts(sent)["rows"]) == (N_WORKERS, 1)


def test_a_large_pair_is_sharded_beside_small_ones(client, sent):
    y = np.where(np.arange(len(X)) < 20, 2, labels(2))
    assert_as_local(SVC(tol=1e-6, **SMALL_CACHE), X, y, atol=1e-4)
    assert counts(sent).keys() == {"shard", "product", "rows", "solve"}


def test_held_out_rows_are_evaluated_on_the_shards(client, sent):
    assert_as_local(SVC(probability=True, random_state=0, **SMALL_CACHE), X, labels(2), atol=2e-3)
    names = [name for name, _ in sent]
    assert (names.count("shard"), names.count("solve")) == (N_WORKERS, 5)
    assert names[-1] == "product"


@pytest.mark.parametrize("n_rows", [4, len(X)])
def test_a_small_problem_is_one_task(client, n_rows):
    assert_as_local(SVR(), X[:n_rows], TARGETS[:n_rows])


def test_a_warm_start(client, sent):
    for y in (labels(2), labels(3)):
        model = SVC(warm_start=True, **SMALL_CACHE).fit(X, y)
        cold_steps = model.n_iter_.sum()
        assert fit_on_dask(model, X, y).n_iter_.sum() < cold_steps / 10


def test_a_given_kernel_stays_here(client, sent):
    assert_as_local(SVC(kernel="precomputed"), X @ X.T, labels(3))
    assert_as_local(SVC(kernel=linear_kernel), X, labels(3))
    assert not sent


def test_rows_are_sent_once_and_a_round_sends_only_those_that_changed(client, sent):
    rows = np.c_[X, rng.normal(0, 0.01, (len(X), 100))]
    fit_on_dask(SVC(C=100, **SMALL_CACHE), rows, X[:, 0] > 0.5)
    assert rows.nbytes < sum(size for name, size in sent if name == "shard") < 1.01 * rows.nbytes
    assert np.median([size for name, size in sent if name == "product"]) < rows.nbytes / 4


@pytest.mark.parametrize("n_classes", [2, 3])
def test_large_messages_go_in_pieces(client, sent, monkeypatch, n_classes):
    for module in (_cluster, _rows):
        monkeypatch.setattr(module, "MESSAGE_BYTES", 12_000)
    assert_as_local(SVC(**SMALL_CACHE), X, labels(n_classes), atol=2e-3)
    assert all(size < 13_000 for name, size in sent if name == "product")


@pytest.mark.parametrize(("n_classes", "number", "n_killed"), [(2, 3, 1), (2, 3, 2), (5, 1, 2)])
def test_killed_workers_cost_only_time(client, sent, monkeypatch, n_classes, number, n_killed):
    pids = sorted(client.run(os.getpid).values())[:n_killed]
    on_wait(monkeypatch, number, lambda: [psutil.Process(pid).kill() for pid in pids])
    assert_as_local(SVC(**SMALL_CACHE), X, labels(n_classes), atol=2e-3)
    wait_until(lambda: not any(map(psutil.pid_exists, pids)))
    wait_until(lambda: len(client.run(os.getpid, on_error="ignore")) == N_WORKERS)


def test_a_worker_that_joins_gets_its_share(cluster, client, sent, monkeypatch):
    def join():
        cluster.scale(N_WORKERS)
        client.wait_for_workers(N_WORKERS, timeout=60)

    cluster.scale(1)
    wait_until(lambda: len(client.nthreads()) == len(cluster.workers) == 1)
    monkeypatch.setattr(_rows, "CHECK_SECONDS", 0)
    on_wait(monkeypatch, 3, join)
    assert_as_local(SVC(**SMALL_CACHE), X, labels(2), atol=2e-3)
    assert counts(sent)["shard"] == 1 + N_WORKERS


@pytest.mark.parametrize("n_classes", [2, 3])
def test_ctrl_c_stops_the_running_tasks(cluster, client, monkeypatch, n_classes):
    """The fit would take many minutes, and even one product longer than the fixture waits."""
    rows, y = rng.random((300_000, 8)), np.arange(300_000) % n_classes
    model = SVC(n_threads=2) if n_classes > 2 else OneClassSVM(kernel="chi2", n_threads=2)

    def interrupt():
        def running(dask_worker):
            return [task.prefix for task in dask_worker.state.executing]

        wait_until(
            lambda: {"mltk-product", "mltk-solve"} & set().union(*client.run(running).values())
        )
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    (watcher := threading.Thread(target=interrupt)).start()
    with pytest.raises(KeyboardInterrupt) as caught:
        fit_on_dask(model, rows, y)
    watcher.join()
    assert caught.traceback  # which refers to the futures
    wait_until(lambda: is_empty(cluster, client))
    assert not hasattr(model, "support_")


@pytest.mark.parametrize(("n_classes", "count"), [(2, "6/6"), (3, "18/18")])
def test_progress(client, sent, capsys, n_classes, count):
    fit_on_dask(SVC(verbose=True, probability=True, **SMALL_CACHE), X, labels(n_classes))
    shown = capsys.readouterr().err
    assert count in shown
    assert ("violation=" in shown) == (n_classes == 2)


def test_a_warning_points_at_the_caller(client):
    with pytest.warns(ConvergenceWarning) as caught:
        model = fit_on_dask(SVC(max_iter=5), X, labels(3))
    assert caught[0].filename == __file__
    assert_array_equal(model.n_iter_, 5)


@pytest.mark.parametrize("is_late", [False, True], ids=["at the start", "later"])
@pytest.mark.parametrize(("version", "found"), [(None, "no mltk"), ("0.1.0", "mltk 0.1.0")])
def test_a_worker_with_another_mltk(client, sent, monkeypatch, version, found, is_late):
    def swap(dask_worker):
        import mltk

        dask_worker.real_mltk = mltk
        sys.modules["mltk"] = version and type("mltk", (), {"__version__": version})

    def swap_on_one():
        client.run(swap, workers=[worker])

    worker = min(client.nthreads())
    on_wait(monkeypatch, 2, swap_on_one) if is_late else swap_on_one()
    try:
        with pytest.raises(ImportError, match=f"Dask worker on .* has {found}, but this process"):
            fit_on_dask(SVC(**SMALL_CACHE), X, labels(2))
    finally:
        client.run(
            lambda dask_worker: sys.modules.update(mltk=dask_worker.real_mltk), workers=[worker]
        )


def test_what_cannot_be_fitted_is_named(cluster):
    with pytest.raises(TypeError, match=r"not a mltk\.svm\.LinearSVC\. .* call its fit"):
        fit_on_dask(LinearSVC(), X, labels(2))
    with pytest.raises(TypeError, match=r"Pipeline\. Transform X"):
        fit_on_dask(make_pipeline(SVC()), X, labels(2))
    with pytest.raises(ValueError, match="no Dask client"):
        fit_on_dask(SVC(), X, labels(2))
    with pytest.raises(TypeError, match=r"must be a distributed\.Client"):
        fit_on_dask(SVC(), X, labels(2), client=cluster)
    with Client(cluster) as client, pytest.raises(ValueError, match="requires y"):
        fit_on_dask(SVC(), X, client=client)
    with pytest.raises(ValueError, match="open, synchronous client"):
        fit_on_dask(SVC(), X, labels(2), client=client)
