"""Leaks, running out of memory, and the limits on size. Each runs in a process of its own."""

import multiprocessing
import resource
import sys
import threading
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import psutil
import pytest
import scipy.sparse as sp
from twins import ESTIMATORS, task

from mltk import svm

pytestmark = [
    pytest.mark.measures_memory,
    pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limit on address space"),
]


def in_a_new_process(function):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function).result(timeout=200)


def cap_memory(spare_bytes):
    most = psutil.Process().memory_info().vms + spare_bytes if spare_bytes >= 0 else -1
    resource.setrlimit(resource.RLIMIT_AS, (most, -1))


def growth_over_many_fits():
    jobs = [
        (getattr(svm, name)(kernel=kernel, n_threads=2), form(X), y)
        for name in ESTIMATORS
        for kernel, n_rows, form in [("rbf", 700, np.asarray), ("linear", 60, sp.csr_array)]
        for X, y in [task(name, n_rows)]
    ]

    def usage_after(n_fits):
        for model, X, y in jobs * (n_fits // len(jobs)):
            model.fit(X, y).predict(X)
        process = psutil.Process()
        return np.array(
            [process.memory_info().rss, process.num_threads(), threading.active_count()]
        )

    before = usage_after(200)
    return usage_after(2000) - before


def test_two_thousand_fits_leak_no_memory_and_no_threads():
    n_bytes, *threads = in_a_new_process(growth_over_many_fits)
    assert n_bytes < 4 * 2**20
    assert max(threads) <= 0


def endings_as_memory_grows():
    X, y = task("SVC", 6000)
    endings = []
    for megabytes in range(0, 60, 2):
        model = svm.SVC(gamma=20, n_threads=2)
        cap_memory(megabytes * 2**20)
        try:
            model.fit(X, y).predict(X)
            endings.append(model.fit_status_)
        except MemoryError:
            endings.append("MemoryError")
        cap_memory(-1)
    return endings


def test_running_out_of_memory_is_a_memory_error_wherever_it_happens():
    endings = in_a_new_process(endings_as_memory_grows)
    assert set(endings) == {"MemoryError", 0}


def refusals_past_the_limits():
    cap_memory(2**28)
    many = np.broadcast_to(0.0, (2**31, 1))
    messages = []
    for X, y in [(many, many[:, 0]), (np.zeros((200_000, 1)), np.arange(200_000))]:
        with pytest.raises(ValueError, match="the limit is") as caught:
            svm.SVC().fit(X, y)
        messages.append(str(caught.value))
    return messages


def test_input_past_a_limit_is_refused_before_it_takes_memory():
    rows, classes = in_a_new_process(refusals_past_the_limits)
    assert "2,147,483,648 rows" in rows
    assert "200,000 classes" in classes
