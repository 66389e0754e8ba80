import _thread
import gc
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

from mltk._solvers.parallel.pool import ThreadPool, Worker
from mltk._solvers.simd import dispatch
from mltk.svm._reporting import ProgressBar


@pytest.fixture(params=dispatch.available_levels())
def level(request):
    """Run the test at every instruction set that this processor has, and at every width."""
    before = dispatch.current_level()
    dispatch.use_level(request.param)
    yield request.param
    dispatch.use_level(before)


@pytest.fixture
def worker():
    return Worker(ThreadPool(1), 0)


@pytest.fixture(scope="module")
def cluster(request):
    """A Dask cluster on loopback, with the test module's `N_WORKERS` worker processes."""
    import dask
    from distributed import LocalCluster

    # With no dashboard address, the scheduler still takes a fixed port, and two clusters collide.
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with (
        dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"}),  # restarts may be slow
        LocalCluster(n_workers=request.module.N_WORKERS, threads_per_worker=1, **options) as local,
    ):
        yield local


@pytest.fixture
def stopped_by_ctrl_c(monkeypatch):
    """A context that presses Ctrl-C while compiled code runs, and expects the KeyboardInterrupt.

    That is after the first progress report of a verbose fit or, for work without reports, once some
    thread has left the GIL in the source file `inside`.
    """

    @contextmanager
    def context(inside=None):
        has_reported, has_ended = threading.Event(), threading.Event()
        monkeypatch.setattr(ProgressBar, "advance", lambda *_: has_reported.set())

        def is_under_way():
            frames = sys._current_frames().values()
            files = [Path(frame.f_code.co_filename).name for frame in frames]
            return inside in files if inside else has_reported.is_set()

        def press():
            while not has_ended.wait(0.001):
                if is_under_way():
                    return _thread.interrupt_main()

        gc.disable()  # Python drops an interrupt that lands in a finalizer of old garbage
        (watcher := threading.Thread(target=press)).start()
        try:
            with pytest.raises(KeyboardInterrupt):
                yield
        finally:
            has_ended.set()
            watcher.join()
            gc.enable()

    return context
