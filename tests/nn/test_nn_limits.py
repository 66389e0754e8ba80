"""One step past each limit in docs/nn.md is refused before memory is allocated for it."""

import tracemalloc

import numpy as np
import pytest

from mltk import nn

ROW = np.ones((1, 1))
PAST_THE_LIMIT = {
    "weight": (lambda: nn.Linear(2**16, 2**15), "limit of 2147483647"),
    "initializer": (lambda: nn.init.xavier((2**16, 2**15), 0), "limit of 2147483647"),
    "size": (lambda: nn.lrn(ROW, 2**31), "size must be"),
    "epochs": (lambda: nn.NeuralRegressor(epochs=2**31).fit(ROW, [1]), "epochs must be"),
    "padding": (lambda: nn.BatchIterator(ROW, batch_size=10**6 + 2), "to 1000001"),
    "copies": (lambda: nn.repeat(ROW, 10**6 + 1), "to 1000000"),
    "chain": (lambda: nn.multi_dot([ROW] * 257), "at most 256"),
    "fused": (lambda: nn.unpack_fused({"parameters": ROW[0]}, "rnn", 1, 10_001), "to 10000"),
}


@pytest.mark.parametrize("name", PAST_THE_LIMIT)
def test_input_past_a_limit_is_refused_at_once(name):
    call, message = PAST_THE_LIMIT[name]
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=message):
            call()
        assert tracemalloc.get_traced_memory()[1] < 10**6
    finally:
        tracemalloc.stop()


def test_an_oversized_state_header_is_refused_before_it_is_parsed(tmp_path):
    network = nn.Linear(1, 1).initialize(0)
    nn.save_checkpoint(tmp_path / "run", 1, network)
    nn.save_arrays(tmp_path / "run-0001.states", {"header": np.zeros(2**26 + 1, np.uint8)})
    with pytest.raises(ValueError, match="limit is 67108864"):
        nn.load_checkpoint(tmp_path / "run", 1, network, nn.optim.Adam(network.parameters()))


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        (lambda: [None] * (10**6 + 1), "at most 1000000"),
        (lambda: [nn.RowSparse([], [], (2**56 + 1,))], "limit of 72057594037927936"),
    ],
    ids=["arrays", "elements"],
)
def test_a_file_that_could_not_be_read_back_is_not_written(tmp_path, arrays, message):
    with pytest.raises(ValueError, match=message):
        nn.save_arrays(tmp_path / "file.params", arrays())
    assert not list(tmp_path.iterdir())
