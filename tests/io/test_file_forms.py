"""Data, model and range files as people have them: untidy, broken, or mangled at random."""

import bz2
import gzip
import lzma
import os
import random
import re
import tracemalloc
import warnings

import numpy as np
import pytest
import scipy.sparse as sp
from fuzzing import fuzz_rounds
from numpy.testing import assert_array_equal

from mltk.io import Ranges, Rows, _files, load_libsvm_model, save_libsvm_model
from mltk.io._files import FormatError

DATA = "1 1:0.5 3:-2\n-1\n2 0:4 2:1e-3\n"
RANGES = "y\n0 1\n-3 5\nx\n-1 1\n1 0 2.5\n4 -7 7\n"
MODEL = """\
svm_type c_svc
kernel_type polynomial
degree 2
gamma 0.5
coef0 1
nr_class 3
total_sv 4
rho 0.5 -0.25 1
label 3 -1 2
probA -1 -2 -3
probB 0.1 0.2 0.3
nr_sv 2 1 1
SV
1 0.5 1:1 2:-1
0.25 0.5 1:2
-1.25 1 2:3 3:0.5
-1 -1 1:-1 3:2.25
"""
OTHER_MODELS = [
    "svm_type nu_svr\nkernel_type precomputed\nnr_class 2\ntotal_sv 2\nrho 1\nprobA 0.5\n"
    "SV\n1 0:3\n-1 0:1\n",
    "svm_type one_class\nkernel_type rbf\ngamma 2\nnr_class 2\ntotal_sv 1\nrho 1\n"
    "prob_density_marks -5 -4 -3 -2 -1 1 2 3 4 5\nSV\n1 1:1 3:2\n",
]
UNTIDY = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: "\ufeff" + text,
    "tabs": lambda text: text.replace(" ", "\t"),
    "padding": lambda text: " " + text.replace(" ", "  ").replace("\n", " \n "),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n"),
    "comments": lambda text: "# é\n" + text.replace("\n", " # 9:9\n"),
    "printf": lambda text: re.sub(r"(\d):", r"\1:  \t", text),
    "plus": lambda text: re.sub(r"(?m)^(\d)", r"+\1", text),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "file"


def contents(text, path):
    """What the reader of this sample makes of the file, in a form that compares."""
    if text is DATA:
        rows = Rows.read(path)
        return rows.X.toarray().tolist(), rows.y.tolist()
    if text is RANGES:
        return "".join(Ranges.read(path, warnings.warn).lines())
    save_libsvm_model(load_libsvm_model(path), path.with_name("saved"))
    return path.with_name("saved").read_text().split()


CLEAN = {
    DATA: ([[0, 0.5, 0, -2], [0, 0, 0, 0], [4, 0, 1e-3, 0]], [1, -1, 2]),
    RANGES: RANGES,
    MODEL: re.sub(r"0\.[123]\b", lambda match: f"{float(match[0]):.17g}", MODEL).split(),
}
every_sample = pytest.mark.parametrize("text", CLEAN, ids=["data", "ranges", "model"])


@every_sample
@pytest.mark.parametrize("form", UNTIDY)
def test_untidy_files_read_as_clean_ones(text, form, path):
    path.write_bytes(UNTIDY[form](text).encode())
    assert contents(text, path) == CLEAN[text]


def test_data_needs_no_final_newline(path):
    path.write_text(DATA.rstrip())
    assert contents(DATA, path) == CLEAN[DATA]


@pytest.mark.parametrize("text", [MODEL, RANGES], ids=["model", "ranges"])
def test_a_file_that_a_program_wrote_opens_without_its_newline_but_warns(text, path):
    path.write_text(text.rstrip())
    with pytest.warns(UserWarning, match="file does not end in a newline, so it may have been cut"):
        assert contents(text, path) == CLEAN[text]


@every_sample
@pytest.mark.parametrize(("suffix", "module"), [(".gz", gzip), (".bz2", bz2), (".xz", lzma)])
def test_compressed_files(text, suffix, module, path):
    path = path.with_suffix(suffix)
    _files.write_lines(path, [text])
    assert module.decompress(path.read_bytes()).decode() == text
    assert contents(text, path) == CLEAN[text]
    path.write_bytes(path.read_bytes()[:-12])
    with pytest.raises(FormatError, match="cannot be read"):
        contents(text, path)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("1,0.5,2", "looks like CSV"),
        ("1;0,5;2", "looks like CSV"),
        ("1 0.5 2", "'0.5' is not index:value"),
        ("1 3:1 2:1", "rising order, but 2 follows 3"),
        ("1 2:1 2:1", "rising order, but 2 follows 2"),
        ("1:1 2:1", "label is missing"),
        ("cat 1:1", "label must be a finite number, not 'cat'"),
        ("1 1:0,5", "value at index 1 must be a finite number"),
        ("1 1: 2:3", "value at index 1 must be a finite number"),
        ("1 1:nan", "NaN or infinite"),
        ("1 1:1e999", "NaN or infinite"),
        ("inf 1:1", "NaN or infinite"),
        ("1 -1:1", "integer from 0 to 2147483647"),
        ("1 2147483648:1", "integer from 0 to 2147483647"),
        ("1\xa01:1", r"'\\xa0' has no place"),
        ("1\0 1:1", "not UTF-8 or ASCII"),
    ],
)
def test_a_bad_row_is_named_with_its_line(row, cause, path):
    path.write_text(f"# title\n1\n\n{row}\n1 1:1\n", "utf-8")
    with pytest.raises(FormatError, match=f"file, line 4: .*{cause}"):
        Rows.read(path)


@every_sample
def test_empty_files_and_endless_lines_are_refused(text, path, monkeypatch):
    path.write_text("# nothing\n\n")
    with pytest.raises(FormatError, match=r"no rows|empty"):
        contents(text, path)
    monkeypatch.setattr(_files, "LONGEST_LINE", 100)
    path.write_text("1" * 500)
    with pytest.raises(FormatError, match="line 1: the line is longer than 100"):
        contents(text, path)


@pytest.mark.parametrize(
    ("text", "old", "new", "message"),
    [
        (MODEL, "c_svc", "svc", "line 1: svm_type must be one of"),
        (MODEL, "c_svc", "nu_svr", "line 8: rho has 3 values, but needs 1"),
        (MODEL, "polynomial", "laplacian", "line 2: kernel_type must be one of .* 'laplacian'"),
        (MODEL, "degree 2", "cost 2", "line 3: 'cost' is not a field"),
        (MODEL, "degree 2", "gamma 2", "line 4: gamma appears twice"),
        (MODEL, "gamma 0.5\n", "", "gamma is missing"),
        (MODEL, "gamma 0.5", "gamma -1", "line 4: gamma must not be negative"),
        (MODEL, "probB 0.1 0.2 0.3\n", "", "probB is missing"),
        (
            MODEL,
            "nr_class 3",
            "nr_class 4097",
            "line 6: nr_class must be an integer from 1 to 4096",
        ),
        (MODEL, "total_sv 4", "total_sv 5", "line 12: nr_sv sums to 4, but total_sv is 5"),
        (MODEL, "rho 0.5", "rho nan", "line 8: rho must be a finite number"),
        (MODEL, "label 3 -1", "label 2 -1", "line 9: label repeats a label"),
        (MODEL, "0.25 0.5 1:2", "0.25 1:2", "line 15: .* must start with 2 coefficient"),
        (MODEL, "2:3 3:0.5", "3:3 2:0.5", "line 16: indices must be in rising order"),
        (MODEL, "3:2.25\n", "3:2.25\n1 1 1:1\n", "line 18: there are more support vectors"),
        (RANGES, "x\n", "z\n", "line 4: a range file has 'x' here"),
        (RANGES, "-1 1", "1 1", "line 5: the limits of x must differ"),
        (RANGES, "1 0 2.5", "1 3 2.5", "line 6: .* must have the lower number first"),
        (RANGES, "4 -7 7", "1 -7 7", "line 7: index 1 appears twice"),
        (RANGES, "4 -7 7", "4 -7", "line 7: the range of index 4 must be two numbers"),
    ],
    ids=lambda value: value[:12],
)
def test_an_inconsistent_file_is_refused_with_the_cause(text, old, new, message, path):
    path.write_text(text.replace(old, new))
    with pytest.raises(FormatError, match=message):
        contents(text, path)


@pytest.mark.parametrize("text", [MODEL, *OTHER_MODELS], ids=["c_svc", "nu_svr", "one_class"])
@pytest.mark.filterwarnings("error")
def test_a_model_cut_anywhere_never_opens_in_silence(text, path):
    last_line = text.rindex("\n", 0, -1) + 1
    for length in range(len(text)):
        path.write_text(text[:length])
        with pytest.raises(FormatError if length <= last_line else (FormatError, UserWarning)):
            load_libsvm_model(path)


@pytest.mark.measures_memory
@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        (MODEL, "svm_type c_svc", "svm_type has more than the 1 value"),
        (MODEL, "rho 0.5 -0.25 1", "rho has more than the 3 value"),
        (MODEL, "label 3 -1 2", "label has more than the 3 value"),
        (MODEL, "0.25 0.5 1:2", "'11' is not index:value"),
        (DATA, "2 0:4 2:1e-3", "'11' is not index:value"),
        (RANGES, "4 -7 7", "must be two numbers"),
    ],
    ids=lambda value: value[:8],
)
def test_a_line_with_far_too_many_values_is_refused_before_it_is_split(text, line, message, path):
    size = path.write_text(text.replace(line, line + " 11" * 10**6))
    tracemalloc.start()
    try:
        with pytest.raises(FormatError, match=message):
            contents(text, path)
        assert tracemalloc.get_traced_memory()[1] < 10 * size  # its words would take 14 times
    finally:
        tracemalloc.stop()


WORDS = [*MODEL.split(), "", "\n", ":", "#", "x", "y", "0", "-0", "nan", "1e308", "1e-320", "1e999"]
WORDS += ["2147483647", "2147483648", "9" * 30, "0:0", "2147483647:1", "qid:1", "\0", "٣", "1_0"]
WORDS += ["linear", "sigmoid", "precomputed", "one_class", "epsilon_svr", "prob_density_marks"]


def mangled(text, rng):
    for _ in range(rng.choice([1, 1, 2, 4])):
        parts = re.split(rng.choice([r"(\s)", r"([\s:])", r"(?<=\n)", ""]), text)
        here, there = rng.randrange(len(parts)), rng.randrange(len(parts))
        parts[here] = rng.choice([rng.choice(WORDS)] * 3 + ["", parts[there], parts[here] * 2])
        text = "".join(parts)
    return text.encode()


def check_mangled_model(rng, path):
    """It is refused by name, or it is a model that works, and is the same once saved."""
    path.write_bytes(mangled(rng.choice([MODEL, *OTHER_MODELS]), rng))
    try:
        model = load_libsvm_model(path, zero_based=True)
    except FormatError:
        return False
    path.unlink()
    save_libsvm_model(model, path, zero_based=True)
    answers = []
    for each in (model, load_libsvm_model(path, zero_based=True)):
        try:
            answers.append(
                each.predict(sp.eye_array(5) if each.kernel != "precomputed" else np.eye(5))
            )
        except ValueError as error:
            answers.append(re.search("too large|columns of kernel values", str(error))[0])
    assert_array_equal(*answers)
    return True


def check_mangled_ranges(rng, path):
    path.write_bytes(mangled(RANGES, rng))
    try:
        ranges = Ranges.read(path, warnings.warn)
    except FormatError:
        return False
    assert (np.diff(ranges.indices) > 0).all()
    assert (ranges.lows <= ranges.highs).all()
    path.write_text("".join(ranges.lines()))
    assert list(Ranges.read(path, warnings.warn).lines()) == list(ranges.lines())
    return True


def check_mangled_data(rng, path):
    path.write_bytes(mangled(DATA, rng))
    try:
        rows = Rows.read(path)
    except FormatError:
        return False
    rows.X.check_format()
    assert np.isfinite(rows.X.data).all()
    assert len(rows.line_numbers) == len(rows.y) == rows.X.shape[0]
    return True


@pytest.mark.parametrize("check", [check_mangled_model, check_mangled_ranges, check_mangled_data])
@pytest.mark.filterwarnings("ignore:.*does not end in a newline")
@pytest.mark.fuzz
def test_a_mangled_file_is_refused_or_sound(check, path):
    rounds = fuzz_rounds(600)
    n_read = sum(check(random.Random(seed), path) for seed in range(rounds))
    assert 0.05 < n_read / rounds < 0.95


def test_a_failed_write_leaves_the_old_file_and_nothing_else(path):
    def lines():
        yield "new\n" * 10_000
        raise KeyboardInterrupt

    path.write_text("old")
    with pytest.raises(KeyboardInterrupt):
        _files.write_lines(path, lines())
    assert path.read_text() == "old"
    assert os.listdir(path.parent) == [path.name]


@pytest.mark.skipif(os.name != "posix", reason="needs links and modes")
def test_replacing_keeps_a_link_and_the_mode(path):
    path.write_text("old")
    path.chmod(0o600)
    (link := path.with_name("link")).symlink_to(path)
    _files.write_lines(link, ["new"])
    assert link.is_symlink()
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)
