"""The .params format."""

import os
import random
import struct
import tracemalloc

import numpy as np
import pytest
from fuzzing import fuzz_rounds, mutated
from nn_support import assert_same_arrays
from numpy.testing import assert_array_equal
from scipy import sparse

from mltk import nn

OLD, USUAL, SCALAR = 0xF993FAC8, 0xF993FAC9, 0xF993FACA
DTYPES = ["float32", "float64", "float16", "uint8", "int32", "int8", "int64", "bool"]
DENSE = {dtype: np.arange(6).reshape(2, 3).astype(dtype) for dtype in DTYPES} | {
    "scalar": np.array(2.5),
    "empty": np.ones((0, 3)),
    "strided, größe": np.arange(12.0).reshape(3, 4).T[::2],
}
OTHERS = {
    "rows": nn.RowSparse([3, 1], np.array([[1, 2], [3, 4]], np.float32), (5, 2)),
    "csr": sparse.csr_array(np.array([[0, 1.5, 0], [2, 0, 3]], np.float32)),
    "nothing": None,
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "file.params"


def shape(*lengths):
    return struct.pack(f"<i{len(lengths)}q", len(lengths), *lengths)


def unnamed(*records):
    return struct.pack("<3Q", 0x112, 0, len(records)) + b"".join(records) + bytes(8)


def dense_record(*lengths, dtype=0, values=b""):
    return struct.pack("<Ii", USUAL, 0) + shape(*lengths) + struct.pack("<3i", 1, 0, dtype) + values


def csr_record(starts, columns):
    head = struct.pack("<Ii", USUAL, 2) + shape(1) + shape(2, 3) + struct.pack("<3i", 1, 0, 0)
    layouts = struct.pack("<i", 6) + shape(3) + struct.pack("<i", 6) + shape(1)
    return head + layouts + struct.pack("<f4q", 7, *starts, *columns)


def test_every_kind_of_array_survives(path):
    nn.save_arrays(path, DENSE | OTHERS | {"big_endian": np.array([1, 2], ">i4")})
    loaded = nn.load_arrays(path)
    for name, array in DENSE.items():
        assert_array_equal(loaded[name], array, strict=True)
    assert_array_equal(loaded["rows"], OTHERS["rows"])
    assert_array_equal(loaded["csr"].toarray(), OTHERS["csr"].toarray())
    assert loaded["nothing"] is None
    assert loaded["big_endian"].tolist() == [1, 2]


def test_records_spelled_out_byte_by_byte(path):
    seven = struct.pack("<3if", 1, 0, 0, 7)
    old = struct.pack("<I", OLD) + shape(1) + seven
    scalar, missing = struct.pack("<Iii", SCALAR, 0, 0) + seven, struct.pack("<Iii", SCALAR, 0, -1)
    rows = struct.pack("<Ii", USUAL, 1) + shape(1) + shape(3) + struct.pack("<4i", 1, 0, 0, 6)
    rows += shape(1) + struct.pack("<fq", 7, 2)
    path.write_bytes(unnamed(old, scalar, missing, rows, csr_record([0, 0, 1], [2])))
    old, scalar, missing, rows, csr = nn.load_arrays(path)
    assert (old.tolist(), scalar.tolist(), missing) == ([7], 7, None)
    assert np.asarray(rows).tolist() == [0, 0, 7]
    assert csr.toarray().tolist() == [[0, 0, 0], [0, 0, 7]]


def oldest_record(*lengths, dtype=0, values=b""):
    return struct.pack(f"<{len(lengths) + 1}I3i", len(lengths), *lengths, 1, 0, dtype) + values


@pytest.mark.parametrize("lengths", [(6,), (2, 3), (1, 3, 1, 2), (0, 3)], ids=str)
def test_the_oldest_layout_opens_in_every_type(path, lengths):
    arrays = [np.arange(np.prod(lengths)).reshape(lengths).astype(dtype) for dtype in DTYPES]
    records = [oldest_record(*lengths, dtype=i, values=x.tobytes()) for i, x in enumerate(arrays)]
    path.write_bytes(unnamed(*records))
    for found, expected in zip(nn.load_arrays(path), arrays, strict=True):
        assert_array_equal(found, expected, strict=True)


def test_a_scalar_puts_every_record_in_the_layout_that_has_scalars(path):
    # MXNet 1.9.1 loads these bytes under np_shape(True).
    head, seven = struct.pack("<Ii", SCALAR, 0), struct.pack("<3if", 1, 0, 0, 7)
    nn.save_arrays(path, [np.full(1, 7, np.float32), None, nn.Tensor(np.float32(7))])
    records = head + shape(1) + seven, head + shape(-1), head + shape() + seven
    assert path.read_bytes() == unnamed(*records)
    vector, missing, scalar = nn.load_arrays(path)
    assert (vector.tolist(), missing, scalar.tolist()) == ([7], None, 7)


@pytest.mark.parametrize("record", [dense_record, oldest_record])
def test_bfloat16_is_an_unsupported_type_and_not_damage(path, record):
    path.write_bytes(unnamed(record(2, dtype=12, values=bytes(4))))
    with pytest.raises(ValueError, match=r"^Cannot read .*unsupported type bfloat16.*float32"):
        nn.load_arrays(path)


def test_a_sparse_vector_is_not_written(path):
    vector = sparse.coo_array(np.ones(3))
    if vector.ndim != 1:
        pytest.skip("this SciPy has no sparse vectors")
    with pytest.raises(ValueError, match="two dimensions"):
        nn.save_arrays(path, [vector])


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"\x80\x04 a pickle starts so", "wrong magic"),
        (unnamed(bytes(12)), "unknown magic"),
        (unnamed(dense_record(10**9)), "false size"),
        (unnamed(dense_record(2**40, 2**40)), "impossible shape"),
        (unnamed(dense_record(-1, -1)), "impossible shape"),
        (unnamed(dense_record(*[1] * 33)), "33 dimensions"),
        (unnamed(dense_record(1, dtype=8)), "unknown dtype"),
        (unnamed(dense_record(1, dtype=11)), "unsupported uint64"),
        (unnamed(oldest_record(2**32 - 1)), "false size"),
        (unnamed(oldest_record(*[2**31] * 32)), "impossible shape"),
        (unnamed(oldest_record(*[1] * 33)), "unknown magic"),
        (unnamed(csr_record([0, 2, 1], [0])), "CSR"),
        (unnamed(csr_record([0, 0, 1], [3])), "CSR"),
        (struct.pack("<3Q", 0x112, 0, 2**60), "limit"),
        (unnamed(dense_record(0))[:-8] + struct.pack("<2Q", 1, 10**9), "false size"),
        (unnamed(dense_record(0))[:-8] + struct.pack("<Q", 2), "2 names"),
        (unnamed() + b"more", "follow its end"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damage_is_named_before_memory_is_allocated(path, contents, message):
    path.write_bytes(contents)
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=f"file.params is not a valid.*{message}"):
            nn.load_arrays(path)
        assert tracemalloc.get_traced_memory()[1] < 10**6
    finally:
        tracemalloc.stop()


def test_every_truncation_is_refused(path):
    nn.save_arrays(path, OTHERS | {"dense": np.ones(2)})
    for length in reversed(range(path.stat().st_size)):
        os.truncate(path, length)
        with pytest.raises(ValueError, match="truncated"):
            nn.load_arrays(path)


@pytest.mark.fuzz
def test_a_mutated_file_is_refused_or_gives_sound_arrays(path):
    empty = {"rows": nn.RowSparse([], np.ones((0, 2)), (3, 2)), "csr": sparse.csr_array((2, 2))}
    originals = []
    for arrays in (DENSE, OTHERS, *([x] for x in (*OTHERS.values(), *empty.values(), np.ones(2)))):
        nn.save_arrays(path, arrays)
        originals.append(path.read_bytes())
    originals.append(unnamed(oldest_record(2, 3, values=bytes(24))))
    rounds = fuzz_rounds(1500)
    rng, refused = random.Random(rounds), 0
    for _ in range(rounds):
        path.write_bytes(mutated(rng.choice(originals), rng))
        try:
            loaded = nn.load_arrays(path)
        except ValueError:
            refused += 1
            continue
        for array in loaded.values() if isinstance(loaded, dict) else loaded:
            if isinstance(array, sparse.csr_array):
                array.check_format(full_check=True)
            elif isinstance(array, nn.RowSparse):
                assert all(0 <= row < array.shape[0] for row in array.indices)
            elif isinstance(array, np.ndarray):
                assert array.nbytes < path.stat().st_size
    assert 0 < refused < rounds


def test_a_failed_write_leaves_the_old_file_and_no_litter(path):
    nn.save_arrays(path, DENSE)
    with pytest.raises(TypeError, match="complex"):
        nn.save_arrays(path, {"fine": np.ones(3), "not": np.ones(3, complex)})
    assert_same_arrays(nn.load_arrays(path), DENSE)
    assert list(path.parent.iterdir()) == [path]


def test_only_a_regular_file_is_replaced(path):
    path.mkdir()
    with pytest.raises(FileExistsError, match="not a regular file"):
        nn.save_arrays(path, DENSE)
