import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from mltk import nn

TEN = np.arange(10)


def epoch(batches):
    promised = len(batches)
    found = [("".join(map(str, batch.data["data"])), batch.pad) for batch in batches]
    assert len(found) == promised
    return found


def test_pad_and_discard():
    full = [("0123", 0), ("4567", 0)]
    assert epoch(nn.BatchIterator(TEN, batch_size=4)) == [*full, ("8901", 2)]
    assert epoch(nn.BatchIterator(TEN, batch_size=4, last_batch_handle="discard")) == full
    assert epoch(nn.BatchIterator(TEN[:2], batch_size=5)) == [("01010", 3)]


def test_roll_over_and_hard_reset():
    batches = nn.BatchIterator(TEN, batch_size=4, last_batch_handle="roll_over")
    first = [("0123", 0), ("4567", 0)]
    assert epoch(batches) == first
    assert epoch(batches) == [("8901", 2), ("2345", 0), ("6789", 0)]
    assert epoch(batches) == first
    batches.hard_reset()
    assert epoch(batches) == first


def test_one_new_permutation_serves_all_arrays_each_epoch():
    batches = nn.BatchIterator([TEN, 2 * TEN], 3 * TEN, 10, shuffle=True, rng=0)
    [first], [second] = batches, batches
    assert sorted(first.rows) == sorted(second.rows) == list(TEN)
    assert (first.rows != second.rows).any()
    assert_array_equal(first.data["_1_data"], 2 * first.data["_0_data"])
    assert_array_equal(first.label["softmax_label"], 3 * first.data["_0_data"])


def test_shuffled_roll_over_loses_no_row():
    batches = nn.BatchIterator(TEN, None, 4, True, "roll_over", rng=0)
    seen = np.concatenate([batch.rows for _ in range(4) for batch in batches])
    assert_array_equal(np.bincount(seen), 4)


def test_sparse_data_is_made_dense_by_the_batch():
    first, _ = nn.BatchIterator({"words": sparse.eye(4)}, batch_size=2)
    assert_array_equal(first.data["words"], np.eye(2, 4))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": TEN[1:]}, "number of rows"),
        ({"data": TEN[:0]}, "above 0"),
        ({"data": None}, "at least one"),
        ({"batch_size": 0}, "batch_size"),
        ({"batch_size": 2**31 - 1}, "batch_size, to pad"),
        ({"batch_size": 11, "last_batch_handle": "roll_over"}, "batch_size"),
        ({"last_batch_handle": "keep"}, "last_batch_handle"),
        ({"shuffle": True}, "rng"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        nn.BatchIterator(**{"data": TEN} | options)
