"""The rule for `n_threads=None`. Most tests pretend that there are twelve cores."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.pool import ThreadPool

import joblib
import pytest
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits
from twins import classes

from mltk._solvers.parallel import cores, default_thread_count, limits, thread_scope, threads
from mltk.svm import SVC

needs_two_cores = pytest.mark.skipif(
    not hasattr(os, "sched_getaffinity") or joblib.cpu_count() < 2,
    reason="needs two cores and Linux's affinity",
)


@pytest.fixture
def twelve_cores(monkeypatch):
    monkeypatch.setattr(threads, "usable_cores", lambda: cores.Cores(12))
    monkeypatch.setattr(limits, "ENVIRONMENT_LIMIT", None)
    monkeypatch.setattr(limits.ThreadLimit, "shared", 12)
    for thread in threading.enumerate():  # joblib does not wait for an earlier loop's threads
        if isinstance(thread, limits.PoolThread):
            thread.join(10)


def counts_under(backend, n_jobs, function=default_thread_count):
    return set(Parallel(n_jobs, backend)(delayed(function)() for _ in range(6)))


def in_another_thread(function):
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(function).result()


def output_of(program, **variables):
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("OMP_", "MALLOC_"))}
    command = [sys.executable, "-c", program]
    return subprocess.check_output(command, env=environment | variables, text=True).split()


@pytest.mark.parametrize(
    ("setting", "limit"), [("1", 1), ("3,4", 3), (" 7", 7), ("", None), ("0", None), ("x", None)]
)
def test_the_forms_of_omp_num_threads(monkeypatch, setting, limit):
    monkeypatch.delitem(sys.modules, "distributed", raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", setting)
    assert limits._limit_in_environment() == limit


@pytest.mark.parametrize(("is_complete", "limit"), [(True, 5), (False, 3)])
def test_dasks_configuration_says_what_a_cluster_has_written(monkeypatch, is_complete, limit):
    import dask
    import distributed  # noqa: F401
    import psutil

    monkeypatch.setattr(psutil.Process, "environ", lambda _: {"OMP_NUM_THREADS": "5"})
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    if is_complete:
        monkeypatch.setenv("FOR_THE_WORKERS", "1")
    written = {"OMP_NUM_THREADS": 3, "FOR_THE_WORKERS": 1, "NOT_WRITTEN": None}
    with dask.config.set({"distributed.nanny.pre-spawn-environ": written}):
        assert limits._limit_in_environment() == limit


def test_omp_num_threads_counts_if_it_is_set_before_the_import():
    program = """
import os
os.environ["OMP_NUM_THREADS"] = "1"
from mltk._solvers.parallel import default_thread_count
del os.environ["OMP_NUM_THREADS"]
print(default_thread_count())
"""
    assert output_of(program) == ["1"]


@needs_two_cores
def test_a_local_cluster_limits_its_workers_but_not_the_process_that_starts_it():
    program = """
import os, distributed
with distributed.Client(n_workers=1, dashboard_address="127.0.0.1:0") as client:
    from mltk._solvers.parallel import default_thread_count
    print(os.environ["OMP_NUM_THREADS"], default_thread_count())
    print(client.submit(default_thread_count).result())
"""
    assert output_of(program) == ["1", str(joblib.cpu_count()), "1"]


@pytest.mark.usefixtures("twelve_cores")
def test_a_dask_task_without_a_nanny_takes_one_thread():
    import distributed

    addresses = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.Client(processes=False, n_workers=2, **addresses) as client:
        assert client.submit(default_thread_count).result() == 1
        with joblib.parallel_config("dask"):
            assert counts_under(None, 2) == {1}
        assert default_thread_count() == 12


@pytest.mark.usefixtures("twelve_cores")
@pytest.mark.parametrize(("user_api", "n_started"), [(None, 2), ("openmp", 2), ("blas", 11)])
def test_threadpoolctl_limits_the_threads_that_a_fit_starts(monkeypatch, user_api, n_started):
    started, start = [], threading.Thread.start
    with threadpool_limits(3, user_api):
        monkeypatch.setattr(threading.Thread, "start", lambda self: started.append(start(self)))
        SVC().fit(*classes(3000))
    assert len(started) == n_started
    assert default_thread_count() == 12


@pytest.mark.usefixtures("twelve_cores")
def test_a_limit_reaches_other_threads_only_from_the_main_one():
    with ThreadPoolExecutor(1) as other:
        with threadpool_limits(5, "openmp"):
            assert other.submit(default_thread_count).result() == 5
            limit = other.submit(threadpool_limits, 2, "openmp").result()
            assert (other.submit(default_thread_count).result(), default_thread_count()) == (2, 5)
            other.submit(limit.restore_original_limits).result()
        assert other.submit(default_thread_count).result() == 12


@pytest.mark.usefixtures("twelve_cores")
@pytest.mark.parametrize(("n_jobs", "share"), [(1, 12), (2, 6), (5, 2), (20, 1)])
def test_joblibs_threads_divide_the_cores(n_jobs, share):
    assert counts_under("threading", n_jobs) == {share}


@pytest.mark.usefixtures("twelve_cores")
def test_another_thread_pool_keeps_its_share():
    with ThreadPool(4) as pool:
        assert counts_under("threading", 2) == {2}
    pool.join()


@pytest.mark.usefixtures("twelve_cores")
def test_naming_a_backend_or_starting_a_thread_costs_nothing():
    with joblib.parallel_config("threading", n_jobs=4):
        assert default_thread_count() == 12
    assert in_another_thread(default_thread_count) == 12


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("backend", ["loky", "multiprocessing"])
def test_joblibs_processes_do_not_oversubscribe(monkeypatch, backend):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(limits, "ENVIRONMENT_LIMIT", None)
    share = max(1, joblib.cpu_count() // 2) if backend == "loky" else 1
    assert counts_under(backend, 2) == {share}


@pytest.mark.usefixtures("twelve_cores")
def test_a_scope_decides_alone_and_only_in_its_thread():
    with threadpool_limits(2, "openmp"), thread_scope(7):
        assert (default_thread_count(), in_another_thread(default_thread_count)) == (7, 2)


@needs_two_cores
@pytest.mark.usefixtures("twelve_cores")
def test_the_count_follows_the_affinity_both_ways(monkeypatch):
    monkeypatch.setattr(threads, "usable_cores", cores.usable_cores)
    cores._cores_for.cache_clear()

    def narrow_then_widen():
        everywhere = os.sched_getaffinity(0)
        os.sched_setaffinity(0, [min(everywhere)])
        narrow = default_thread_count()
        os.sched_setaffinity(0, everywhere)
        return narrow, default_thread_count()

    assert in_another_thread(narrow_then_widen) == (1, min(12, joblib.cpu_count()))


def affinities_of_helpers(n_threads):
    together = threading.Barrier(n_threads, timeout=60)

    def affinity(job, worker):
        together.wait()
        return os.sched_getaffinity(0)

    own, *others = threads.run_jobs(affinity, range(n_threads), n_threads)
    assert own == os.sched_getaffinity(0)
    return others


@needs_two_cores
def test_helpers_keep_off_the_callers_core_unless_they_would_crowd_the_others(monkeypatch):
    everywhere = os.sched_getaffinity(0)
    assert len(affinities_of_helpers(2)[0]) == len(everywhere) - 1
    monkeypatch.setattr(cores, "_current_core", lambda: max(everywhere))
    assert affinities_of_helpers(2) == [everywhere - {max(everywhere)}]
    assert affinities_of_helpers(len(everywhere) + 1) == [everywhere] * len(everywhere)
    assert os.sched_getaffinity(0) == everywhere


PINNED = """
import os, sys, threading
os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(os.environ["N_CORES"])])
from sklearn.utils import _openmp_helpers
from mltk._solvers.parallel.threads import default_thread_count, run_jobs
both = threading.Barrier(2, timeout=60)
own, other = run_jobs(lambda *_: (both.wait(), os.sched_getaffinity(0))[1], range(2), 2)
print(default_thread_count(), len(own | other), len(own))
"""


@needs_two_cores
@pytest.mark.parametrize(
    ("variables", "n_cores"), [({"OMP_PROC_BIND": "true"}, "2"), ({"OMP_PLACES": "threads"}, "1")]
)
def test_openmps_pinning_is_undone_for_new_threads_within_the_users_affinity(variables, n_cores):
    assert output_of(PINNED, N_CORES=n_cores, **variables) == [n_cores, n_cores, "1"]
