import numpy as np
import pytest
from nn_cases import CELLS
from nn_support import assert_same_arrays
from numpy.testing import assert_array_equal

from mltk import nn


@pytest.mark.parametrize(
    ("mode", "last_gate", "count"), [("rnn", "", 1), ("lstm", "_o", 4), ("gru", "_o", 3)]
)
class TestLayouts:
    def test_gates_round_trip_as_copies(self, mode, last_gate, count):
        cell = CELLS[mode](3, 2).initialize(0)
        packed = {f"a_{name}": x for name, x in cell.state_dict().items()} | {"other": 1}
        gates = nn.unpack_gates(packed, {"a_": cell})
        assert len(gates) == 4 * count + 1
        assert_array_equal(gates[f"a_i2h{last_gate}_weight"], cell.i2h_weight[-2:])
        assert not np.shares_memory(gates[f"a_i2h{last_gate}_weight"], packed["a_i2h_weight"])
        assert_same_arrays(nn.pack_gates(gates, {"a_": cell}), packed)

    def test_fused_round_trip(self, mode, last_gate, count):
        flat = np.arange(2 * count * 2 * (3 + 2 + 2 + (2 * 2 + 2 + 2)))
        gates = nn.unpack_fused({"parameters": flat}, mode, 2, 2, bidirectional=True)
        assert gates[f"l0_i2h{last_gate}_weight"].shape == (2, 3)
        assert gates[f"r1_i2h{last_gate}_weight"].shape == (2, 4)
        assert_array_equal(gates[f"r1_h2h{last_gate}_bias"], flat[-2:])
        assert not any(np.shares_memory(gate, flat) for gate in gates.values())
        assert_same_arrays(nn.pack_fused(gates, mode, 2, 2, True), {"parameters": flat})


def test_fused_weights_load_into_a_cell():
    cell = nn.GRUCell(3, 2)
    gates = nn.unpack_fused({"parameters": np.arange(42.0)}, "gru", 2)
    cell.load_state_dict(nn.pack_gates(gates, {"l0_": cell}), prefix="l0_")
    assert_array_equal(np.concatenate([x.data.ravel() for x in cell.parameters()]), range(42))


@pytest.mark.parametrize("size", [0, 24, 43])
def test_a_fused_vector_must_give_a_positive_whole_input_size(size):
    with pytest.raises(ValueError, match=r"24 \+ 6 \* input_size"):
        nn.unpack_fused({"parameters": np.ones(size)}, "gru", 2)


def test_missing_and_misshapen_entries_are_named():
    cells = {"": nn.GRUCell(3, 2)}
    with pytest.raises(ValueError, match="i2h_r_weight"):
        nn.pack_gates({}, cells)
    with pytest.raises(ValueError, match=r"i2h_weight must have shape \(6, 3\)"):
        nn.unpack_gates({"i2h_weight": np.ones((3, 6))}, cells)
