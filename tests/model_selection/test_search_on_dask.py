"""The search on a real cluster of worker processes, which listens on loopback alone."""

import os

import joblib
import psutil
import pytest
from distributed import Client
from search_support import GRID, assert_same_scores, classes, prefixed
from sklearn.base import clone
from sklearn.metrics import get_scorer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from mltk.model_selection import SVMSearchCV
from mltk.svm import SVC

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::ResourceWarning")

X, y = classes(600)
N_WORKERS, N_SPLITS = 2, 4
N_FITS = 6 * N_SPLITS


@pytest.fixture
def client(cluster):
    with Client(cluster) as connected:
        connected.wait_for_workers(N_WORKERS, timeout=60)  # the cluster restarts those that died
        yield connected


def search_with(scoring):
    model = Pipeline([("scale", StandardScaler()), ("svm", SVC())])
    return SVMSearchCV(model, prefixed("svm", GRID), scoring=scoring, cv=N_SPLITS, n_jobs=-1)


def worker_pids(client):
    return sorted(client.run(os.getpid).values())


def deadly_scorer(pids, n_scores, tally):
    """Kills these workers when the cluster as a whole reaches its `n_scores`th score."""

    def score(model, X, y):
        with open(tally, "ab", buffering=0) as file:
            file.write(b".")
            is_time = file.tell() == n_scores
        for pid in sorted(pids, key=os.getpid().__eq__) if is_time else []:
            psutil.Process(pid).kill()
        return get_scorer("roc_auc")(model, X, y)

    return score


def test_the_same_scores_as_locally_from_every_worker(client):
    with joblib.parallel_config(backend="dask", scatter=[X, y]):
        found = search_with("roc_auc").fit(X, y)
        where = search_with(lambda *_: os.getpid()).fit(X, y).cv_results_
    assert_same_scores(found, search_with("roc_auc").fit(X, y), atol=0)
    pids = {pid for split in range(N_SPLITS) for pid in where[f"split{split}_test_score"]}
    assert sorted(pids) == worker_pids(client)


def test_the_adaptive_search_takes_the_same_course_as_locally(client):
    search = search_with("roc_auc").set_params(strategy="adaptive", param_grid=None, random_state=0)
    with joblib.parallel_config(backend="dask", scatter=[X, y]):
        found = clone(search).fit(X, y)
    assert found.cv_results_["params"] == search.fit(X, y).cv_results_["params"]
    assert_same_scores(found, search, atol=0)


def test_scattered_data_is_sent_once(client, monkeypatch):
    sent, scatter = [], client.scatter
    monkeypatch.setattr(
        client, "scatter", lambda data, **kw: sent.append(data) or scatter(data, **kw)
    )
    with joblib.parallel_config(backend="dask", scatter=[X, y]):
        search_with("roc_auc").fit(X, y)
    assert len(sent) == 1


@pytest.mark.parametrize("n_scores", [1, N_FITS - 1], ids=["early", "late"])
@pytest.mark.parametrize("victims", [[0], [1], [0, 1]], ids=str)
def test_the_same_scores_when_workers_die(client, tmp_path, victims, n_scores):
    pids = [worker_pids(client)[victim] for victim in victims]
    with joblib.parallel_config(backend="dask", scatter=[X, y]):
        client.amm.run_once()  # as it does every two seconds: this leaves a single copy
        found = search_with(deadly_scorer(pids, n_scores, tmp_path / "tally")).fit(X, y)
    assert_same_scores(found, search_with("roc_auc").fit(X, y), atol=0)
    assert not set(pids) & set(worker_pids(client))


def test_losing_data_that_was_not_scattered_is_a_clear_error(client, tmp_path):
    search = search_with(deadly_scorer(worker_pids(client), 1, tmp_path / "tally"))
    with joblib.parallel_config(backend="dask"), pytest.raises(RuntimeError, match="scatter="):
        search.fit(X, y)


def test_the_workers_keep_to_max_time(client):
    with joblib.parallel_config(backend="dask", scatter=[X, y]):
        found = search_with("roc_auc").set_params(max_time=1e-9).fit(X, y)
    assert found.cv_results_["n_folds"].tolist() == [1]
