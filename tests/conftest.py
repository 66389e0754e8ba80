import _thread
import gc
import threading
from contextlib import contextmanager

import pytest

from mltk._solvers.parallel.pool import ThreadPool, Worker
from mltk._solvers.simd import dispatch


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
def stopped_by_ctrl_c():
    """A context that presses Ctrl-C after some seconds, and expects the KeyboardInterrupt."""

    @contextmanager
    def context(after):
        timer = threading.Timer(after, _thread.interrupt_main)
        gc.disable()  # Python drops an interrupt that lands in a finalizer of old garbage
        timer.start()
        try:
            with pytest.raises(KeyboardInterrupt):
                yield
        finally:
            timer.cancel()
            timer.join()
            gc.enable()

    return context
