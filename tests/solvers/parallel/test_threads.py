import threading

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from twins import KERNELS, classes

from mltk._solvers.parallel.threads import run_jobs, useful_threads


@pytest.fixture(scope="module")
def product():
    X, _ = classes(3000)
    kernel = KERNELS["rbf"].cross(X, X)
    return lambda size, worker: kernel.matmul(
        worker, np.arange(3000), np.arange(size), X[None, :size, 0].copy()
    )


def test_shared_loops_give_the_results_of_one_thread_in_order(product):
    jobs = [3000, *range(1, 600, 13)]
    alone, shared = run_jobs(product, jobs, 1), run_jobs(product, jobs, 5)
    assert_array_equal(shared, alone)


def test_jobs_run_side_by_side():
    barrier = threading.Barrier(3, timeout=60)
    assert sorted(run_jobs(lambda job, worker: barrier.wait(), range(3), 3)) == [0, 1, 2]


def test_one_failure_stops_every_thread(product):
    def fail_or_go_on_for_ever(job, worker):
        if job == 2:
            raise KeyError("third job")
        while True:
            product(3000, worker)

    before = threading.active_count()
    with pytest.raises(KeyError, match="third job"):
        run_jobs(fail_or_go_on_for_ever, range(3), 4)
    assert threading.active_count() == before


def test_the_calling_thread_takes_the_first_job():
    for _ in range(20):
        assert run_jobs(lambda *_: threading.get_ident(), range(3), 3)[0] == threading.get_ident()


def test_small_jobs_start_no_threads():
    assert useful_threads(8, 1e5) == 1
    assert useful_threads(8, 1e12) == 8
