import pytest

from mltk._solvers import vector_loops
from mltk._solvers.team import Team, Worker


@pytest.fixture(params=vector_loops.available_levels())
def level(request):
    """Run the test at every instruction set that this processor has, and at every width."""
    before = vector_loops.current_level()
    vector_loops.use_level(request.param)
    yield request.param
    vector_loops.use_level(before)


@pytest.fixture
def worker():
    return Worker(Team(1), 0)
