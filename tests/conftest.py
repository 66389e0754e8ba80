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
