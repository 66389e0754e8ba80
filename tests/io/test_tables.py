"""Tables as people save them, and the lines that a model trained on one starts with."""

import random
import re
import unicodedata

import numpy as np
import pytest
from fuzzing import fuzz_rounds

from mltk.io import FormatError, _tables, read_model, read_table

TABLE = "größe,b,kind\n1.5,-2,é\n0,1000,x y\n2.25,3,é\n"
CLEAN = ["größe", "b"], [[0, 1.5, -2], [0, 0, 1000], [0, 2.25, 3]], ["é", "x y", "é"]
UNTIDY = {
    "clean": lambda text: text,
    "crlf and bom": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "no final newline": str.rstrip,
    "tabs": lambda text: text.replace(",", "\t"),
    "bars": lambda text: text.replace(",", "|"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "quoted decimal commas": lambda text: re.sub(r"(\d)\.(\d+)", r'"\1,\2"', text),
    "quotes": lambda text: re.sub(r"[^,\n]+", r'"\g<0>"', text),
    "padding": lambda text: text.replace(",", " , "),
    "empty rows": lambda text: "\n,,\n" + text.replace("\n", "\n\n,,\n"),
    "empty columns": lambda text: text.replace("\n", ",,\n"),
    "title": lambda text: "Fruit, by size, 2024\nkind,,\n\n" + text,
    "separator line": lambda text: "sep=;\n" + text.replace(",", ";"),
    "decomposed": lambda text: unicodedata.normalize("NFD", text),
    "other numbers": lambda text: text.replace("1000", "+1E3").replace("-", "\N{MINUS SIGN}"),
}
MODEL = (
    'mltk_model 1\n{"columns": ["a"], "label": "y", "class_names": ["u", "v"], '
    '"scaling": {"indices": [1], "centres": [2], "radii": [4]}}\n'
    "svm_type c_svc\nkernel_type linear\nnr_class 2\ntotal_sv 1\nrho 0\nlabel 1 0\nnr_sv 1 0\n"
    "SV\n1 1:1\n"
)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "file"


def contents(path, warn=pytest.fail, **options):
    table = read_table(path, warn, "kind", **options)
    return table.columns, table.rows.X.toarray().tolist(), table.labels


@pytest.mark.parametrize("form", UNTIDY)
def test_an_untidy_table_reads_as_the_clean_one(form, path):
    path.write_bytes(UNTIDY[form](TABLE).encode())
    assert contents(path) == contents(path, columns=CLEAN[0]) == CLEAN


def test_the_case_of_a_name_counts_only_where_it_must(path):
    path.write_text("Title\nSIZE,x,X,Kind\n1,2,3,u\n")
    assert contents(path, columns=["X", "size"]) == (["X", "size"], [[0, 3, 1]], ["u"])
    with pytest.raises(FormatError, match="no column 'Size'"):
        contents(path, columns=["SIZE", "Size"])


def test_the_index_of_pandas_is_no_feature(path):
    path.write_text(",a,kind\n0,5,u\n1,6,v\n")
    messages = []
    assert contents(path, messages.append) == (["a"], [[0, 5], [0, 6]], ["u", "v"])
    assert "without a name, such as column 1" in messages[0]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("1000", "", "line 4: the cell in column 'b' is empty"),
        ("x y", " ", "line 4: the cell in column 'kind' is empty"),
        *(
            ("1000", cell, f"line 4: '{cell}' in column 'b' is not a finite number")
            for cell in ("NA", "nan", "inf", "1e999", "1_000", "1 000", "5%")
        ),
        ("1000", '"1,000"', "line 4: the comma of '1,000' in column 'b' may mark decimals or"),
        ("1000", "1,000", "line 4: the row has 4 cells, but the header has 3"),
        ("1000,", "", "line 4: the row has 2 cells, but the header has 3"),
        ("x y", '"x y', "line 4: a quotation mark is misplaced or not closed"),
        ("größe", "b", "line 2: two columns are named 'b'"),
        ("kind", "sort", "line 2: there is no column 'kind', only 'größe', 'b', 'sort'"),
        ("größe,b,kind\n", "", "must have a header line"),
        (TABLE, "a,kind\n", "a header, but no rows"),
        (TABLE, "kind\nu\n", "no column left for features"),
        (TABLE, "", "the file is empty"),
    ],
)
def test_a_fault_is_named_by_line_and_column(old, new, message, path):
    path.write_text("\n" + TABLE.replace(old, new), "utf-8")
    with pytest.raises(FormatError, match=message):
        contents(path)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_refused_by_name(encoding, path):
    path.write_text(TABLE, encoding)
    with pytest.raises(FormatError, match="not UTF-8"):
        contents(path)


def test_the_header_and_the_lines_are_found_in_a_long_table(path):
    path.write_text("Title\n\na;kind\n" + "1;u\n\n" * 200 + "x;u\n")
    with pytest.raises(FormatError, match="line 404: 'x' in column 'a'"):
        contents(path)


def test_too_many_columns_are_refused_before_they_are_split(path):
    path.write_text(TABLE + "," * _tables.MOST_COLUMNS, "utf-8")
    with pytest.raises(FormatError, match="line 5: the row has more than 1,048,576 cells"):
        contents(path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("mltk_model 1", "mltk_model 2", "version '2' of the format.* Upgrade mltk"),
        ('"v"', '"v", "w"', "class_names does not match"),
        ("1:1", "2:1", "more features than columns"),
        *(
            (old, new, "line 2: .* damaged")
            for old, new in [
                ("}}", "}"),
                ('"v"', '"u"'),
                ('"y"', "3"),
                ('"label"', '"lines"'),
                ("[4]", "[0]"),
                ("[2]", "[NaN]"),
                ("[1]", "[1.5]"),
                ("[1]", "[1, 2]"),
                ('["a"]', "[" * 10**5),
            ]
        ),
    ],
    ids=lambda value: value[:12],
)
def test_a_damaged_model_is_refused_with_the_cause(old, new, message, path):
    path.write_text(MODEL.replace(old, new))
    with pytest.raises(FormatError, match=message):
        read_model(path, pytest.fail)


@pytest.mark.fuzz
@pytest.mark.parametrize("text", [TABLE, MODEL], ids=["table", "model"])
def test_a_mangled_file_is_refused_or_sound(text, path):
    pieces, rounds, n_read = [*',;"\n[]{}.-0 ', "", "null", "1e999", "[]"], fuzz_rounds(400), 0
    for rng in map(random.Random, range(rounds)):
        at = rng.randrange(len(text.partition("svm_type")[0]))
        path.write_text(text[:at] + rng.choice(pieces) + text[at + rng.randrange(4) :], "utf-8")
        try:
            if text is TABLE:
                columns, X, labels = contents(path, str)
                assert np.shape(X) == (len(labels), len(columns) + 1)
            else:
                model, preprocessing = read_model(path, str)
                X = preprocessing.scaling.apply(model.vectors).data
        except FormatError:
            continue
        assert np.isfinite(X).all()
        n_read += 1
    assert 0.02 < n_read / rounds < 0.95
