"""What one thread does with mltk.nn does not affect another thread, or the process."""

import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from nn_support import blobs, leaf
from numpy.testing import assert_array_equal

from mltk import nn

X, y = blobs()


def test_no_grad_holds_for_its_own_thread_only():
    with ThreadPoolExecutor(1) as pool, nn.no_grad():
        assert pool.submit(lambda: (2 * leaf(1.0)).requires_grad).result()
        assert not (2 * leaf(1.0)).requires_grad


def test_another_thread_sees_no_setting_change_during_a_fit():
    def settings():
        return np.geterr(), list(warnings.filters), np.random.get_state()[1].tolist()  # noqa: NPY002

    with ThreadPoolExecutor(1) as pool:
        before, during = pool.submit(settings).result(), []

        def spy(x):
            during.append(pool.submit(settings).result())
            return x

        network = nn.Sequential(nn.Linear(4, 3), spy)
        nn.NeuralClassifier(network=network, epochs=1, random_state=0).fit(X, y)
    assert during == [before, before]  # the check of the output's shape, and the one batch


def test_overlapping_predictions_both_run_without_dropout():
    second_started, first_ended = threading.Event(), threading.Event()
    pool, second = ThreadPoolExecutor(1), []

    def overlap(x):
        if threading.current_thread() is first_thread:
            second.append(pool.submit(nn.predict, network, X))
            second_started.wait(60)
        else:
            second_started.set()
            first_ended.wait(60)
        return x

    first_thread = threading.current_thread()
    network = nn.Sequential(overlap, nn.Dropout()).initialize(0)
    with pool:
        first = nn.predict(network, X)
        first_ended.set()
    assert_array_equal([first, second[0].result()], [X, X])
    assert network[1].training


def test_a_fit_leaves_the_start_method_of_multiprocessing_open():
    code = (
        "import multiprocessing; from mltk import nn;"
        "nn.NeuralRegressor(epochs=1, verbose=True).fit([[0], [1]], [0, 1]);"
        "print(multiprocessing.get_start_method(allow_none=True))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "None"
