"""Tables as people save them, and what is made of their columns and labels."""

import gzip
import random
import re
import sys
import unicodedata

import numpy as np
import pandas as pd
import pytest
from fuzzing import fuzz_rounds

from mltk.io import FormatError, NewTable, TrainingTable
from mltk.io._tables import reader

TABLE = "größe,b,kind\n1.5,-2,é\n0,1000,x y\n2.25,3,é\n"
CLEAN = {"größe": [1.5, 0, 2.25], "b": [-2, 1000, 3]}, ["é", "x y", "é"]
UNTIDY = {
    "clean": lambda text: text,
    "crlf and bom": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "no final newline": str.rstrip,
    "tabs": lambda text: text.replace(",", "\t"),
    "bars": lambda text: text.replace(",", "|"),
    "spaces": lambda text: text.replace("x y", '"x y"').replace(",", " \t ").replace("\n", " \n "),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "quoted decimal commas": lambda text: re.sub(r"(\d)\.(\d+)", r'"\1,\2"', text),
    "thousands": lambda text: text.replace("1000", '"1,000"'),
    "thousands points": lambda text: UNTIDY["decimal commas"](text).replace("1000", "1.000"),
    "thousands spaces": lambda text: text.replace("1000", "1\N{NO-BREAK SPACE}000"),
    "dollars": lambda text: re.sub(r",(-?)(\d+),", r",\1$\2,", text),
    "quotes": lambda text: re.sub(r"[^,\n]+", r'"\g<0>"', text),
    "padding": lambda text: text.replace(",", " , "),
    "empty rows": lambda text: "\n,,\n" + text.replace("\n", "\n\n,,\n"),
    "empty columns": lambda text: text.replace("\n", ",,\n"),
    "empty columns below the header": lambda text: text.replace("\n", ",\n").replace("d,", "d"),
    "title": lambda text: "Fruit, 2024\nkind,,\n\n" + text,
    "groups of columns": lambda text: ",,Sort\n" + text,
    "separator line": lambda text: "sep=;\n" + text.replace(",", ";"),
    "R's short header": lambda text: re.sub(r"\n(?=(.))", r'\n"row \1",', text),
    "pandas' index": lambda text: "," + re.sub(r"\n(?=(.))", r"\n\1,", text),
    "decomposed": lambda text: unicodedata.normalize("NFD", text),
    "other numbers": lambda text: text.replace("1000", "+1E3").replace("-", "\N{MINUS SIGN}"),
    "other spellings of a label": lambda text: text.replace("3,é", "3, É "),
}
N = 60
RNG = np.random.default_rng(0)
DAYS = pd.Series(pd.date_range("2024-01-01", periods=N, freq="3D"))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "file"


def read(path, label="kind", has_header=True, has_classes=None):
    return TrainingTable.read(path, label, [], has_header, has_classes, scale=True)


def contents(table, schema=None):
    names = (schema or table.encoder.schema).class_names
    return table.X.to_dict("list"), [names[int(code)] for code in table.y]


def with_column(path, name, values):
    """The table of this column and an ordinary one."""
    x = np.linspace(0, 1, len(values))
    pd.DataFrame({name: values, "x": x, "kind": x > 0.5}).to_csv(path, index=False)
    return read(path)


@pytest.mark.parametrize("form", UNTIDY)
def test_an_untidy_table_reads_as_the_clean_one(form, path):
    path.write_text(TABLE, "utf-8")
    schema = read(path).encoder.schema
    path.write_bytes(UNTIDY[form](TABLE).encode())
    assert contents(read(path)) == CLEAN
    assert contents(NewTable.read(path, schema, None, [], True), schema) == CLEAN


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet", ".csv.gz"])
def test_other_formats_read_as_csv_does(suffix, path, monkeypatch):
    frame, path = pd.DataFrame(CLEAN[0] | {"kind": CLEAN[1]}), path.with_suffix(suffix)
    if suffix == ".csv.gz":
        path.write_bytes(gzip.compress(TABLE.encode()))
    else:
        engine = "openpyxl" if suffix == ".xlsx" else "pyarrow"
        pytest.importorskip(engine)
        (frame.to_excel if suffix == ".xlsx" else frame.to_parquet)(path, index=False)
    assert contents(read(path)) == CLEAN
    path.write_bytes(path.read_bytes()[:-12])
    with pytest.raises(FormatError, match="cannot be read"):
        read(path)
    if suffix != ".csv.gz":
        monkeypatch.setitem(sys.modules, engine, None)
        with pytest.raises(ImportError, match=rf"needs {engine}.* pip install '.\["):
            read(path)


def test_the_case_of_a_name_counts_only_where_it_must(path):
    path.write_text('X,"size\n(cm)",kind\n1,2,u\n2,3,v\n')
    schema = read(path).encoder.schema
    path.write_text("Title\nSIZE_(cm),x,X,Kind\n1,2,3,u\n")
    found = contents(NewTable.read(path, schema, None, [], True), schema)
    assert found == ({"X": [3], "size\n(cm)": [1]}, ["u"])


def test_the_training_table_settles_the_decimal_mark_of_a_few_new_rows(path):
    path.write_text("a;b;kind\n1.500;0,5;u\n20;1;v\n")
    schema = read(path).encoder.schema
    for text, a in [("a;b\n1.234;1\n", 1234), ("a;b\n1,234;1\n", 1.234), ("a,b\n1.234,1\n", 1.234)]:
        path.write_text(text)
        assert NewTable.read(path, schema, None, [], True).X["a"][0] == a


def test_a_lone_column_of_text_is_not_split_at_its_spaces(path):
    path.write_text("town,kind\nNew York,u\nSan Jose,v\n")
    schema = read(path).encoder.schema
    path.write_text("town\nNew York\nSan Jose\n")
    assert NewTable.read(path, schema, None, [], True).X["town"].tolist() == [
        "New York",
        "San Jose",
    ]


def test_without_a_header_columns_go_by_position_and_the_label_may_be_absent(path):
    path.write_text("A title\nu,1.5,7,\nv,2.5,8,\nu,3.5,,\n")
    for label in ("u", "v", "1"):
        with pytest.raises(FormatError, match="Add --no-header"):
            read(path, label)
    schema = read(path, "1", has_header=False).encoder.schema
    for text in ("v,4.5,9\n", "4.5,9\n", ",4.5,9,\n"):
        path.write_text(text)
        new = NewTable.read(path, schema, None, [], True)
        assert new.X.to_dict("list") == {"2": [4.5], "3": [9]}
    path.write_text("1,2,3,4\n")
    with pytest.raises(FormatError, match=r"there are 4 columns.* the training table had 3"):
        NewTable.read(path, schema, None, [], True)


@pytest.mark.parametrize(
    ("header", "label"), [("0,1,2", "2"), ("400,402.5,kind", "kind"), ("a,b,y", "y")]
)
def test_numbers_and_a_label_s_value_can_be_names(header, label, path):
    path.write_text(header + "\n" + ("0,1,2\n3,4,1\n" if label == "2" else "0,1,y\n3,4,n\n"))
    assert len(read(path, label).y) == 2


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        *(
            ("1000", cell, f"line 4: '{cell}' in column 'b' is not a finite number")
            for cell in ("inf", "1_000", "5%", "ten", "#DIV/0!")
        ),
        (TABLE, 'b,kind\n"1,000",u\n2,v\n', "line 3: '1,000' in column 'b' is ambiguous"),
        ("1000", "1,000", "line 4: the row has 4 cells, but the table has 3"),
        ("1000,", "", "line 4: the row has 2 cells, but the table has 3"),
        ("x y", '"x y', "line 4: a quotation mark is misplaced or not closed"),
        ("größe", "b", "two columns are named 'b'"),
        ("kind", "sort", "there is no column 'kind', only 'größe', 'b', 'sort'"),
        ("größe,b,kind\n", "1,2,3\ngröße,b,kind\n", "only '1', '2', '3'"),
        ("größe,b,kind\n", "", "seems to lack a header"),
        (TABLE, "a,b,kind\nu,1,1.5\nv,2,2.5\nTotal,3,4\n", "line 5: the last row holds totals"),
        (TABLE, "a,kind\n" + "".join(f"{k},u\n<1,v\n" for k in range(12)), "line 4: '<1' in"),
        (TABLE, "a,kind\n", "a header, but no rows"),
        (TABLE, "a,kind\n1,NA\n", "no row has a label"),
        (TABLE, "a,kind\n1,u\n1,v\n", r"no column left for features: 'a' \(constant\)"),
        (TABLE, "", "the file is empty"),
        (TABLE, "% Fruit\n@RELATION fruit\n@DATA\n1,u\n", "an ARFF file. Save it as CSV"),
        (TABLE, "1 1:0.5 2:1\n", "in LIBSVM's format"),
    ],
    ids=lambda value: value[:12],
)
def test_a_fault_is_named_by_line_and_column(old, new, message, path):
    path.write_text("\n" + TABLE.replace(old, new), "utf-8")
    with pytest.raises(FormatError, match=message):
        read(path)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
@pytest.mark.parametrize("n_plain_rows", [0, 5000])
def test_another_encoding_is_refused_by_name(encoding, n_plain_rows, path):
    path.write_text("a,kind\n" + "1,u\n" * n_plain_rows + "2,é\n", encoding)
    with pytest.raises(FormatError, match=r"not UTF-8.* Save"):
        read(path)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("x;u\ny;v\n", "'x' in column 'a' is not a finite number, and so is 'y'"),
        ("1;u;2\n", "the row has 3 cells"),
        ("1;u;;;2\n", "the row has 5 cells"),
        ("1\n", "the row has 1 cells"),
    ],
)
def test_a_fault_far_down_a_table_is_found_with_its_line(rows, message, path, monkeypatch):
    monkeypatch.setattr(reader, "MANY_ROWS", 100)
    path.write_text('Title\n\na;kind\n2;"two\nlines"\n' + "1;u\n\n" * 200 + rows)
    with pytest.raises(FormatError, match=f"line 406: {message}"):
        read(path)


def test_too_many_columns_are_refused_before_they_are_split(path):
    path.write_text(TABLE + "," * reader.MOST_COLUMNS, "utf-8")
    with pytest.raises(FormatError, match="line 5: the row has more than 1,048,576 cells"):
        read(path)


@pytest.mark.parametrize(
    ("name", "values", "outcome"),
    [
        ("size", RNG.integers(0, 5000, N), "number"),
        ("sorted size", np.sort(RNG.choice(5000, N, replace=False)), "number"),
        ("Year", 1950 + np.arange(N), "number"),
        ("number of rooms", RNG.integers(1, 9, N), "number"),
        ("lipid", RNG.integers(0, 5000, N), "number"),
        ("done", RNG.choice(["TRUE", "false", "?"], N), "number"),
        ("children", RNG.choice(["0", "1", "2", "3+"], N), "category"),
        ("season", RNG.choice(["2010-11", "2011-12", "2012-13"], N), "category"),
        ("flag", RNG.choice(["x", ""], N), "category"),
        ("when", DAYS, "date"),
        ("when", DAYS[:4].dt.strftime("%d/%m/%Y"), "day or the month first"),
        ("n", RNG.permutation(N) + 7, "a row number"),
        ("n", 100_000 + 7 * np.arange(N), "a row number"),
        ("Unnamed: 0", RNG.random(N), "without a name"),
        ("CustomerID", RNG.integers(0, 10**6, N), "an identifier"),
        ("patient_id", np.arange(N) // 2, "an identifier"),
        ("Serial No.", RNG.integers(0, 10**6, N), "an identifier"),
        ("ticket", [f"A-{k}" if k % 3 else k for k in range(N)], "text that seldom repeats"),
        ("same", [3] * N, "constant"),
        ("void", ["NA"] * N, "empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_a_column_holds(name, values, outcome, path):
    table = with_column(path, name, values)
    kinds = {column.name: column.kind for column in table.encoder.schema.columns}
    if outcome in ("number", "category", "date"):
        assert kinds[name] == outcome
    else:
        assert list(kinds) == ["x"]
        assert re.match(rf"Left out: '{re.escape(name)}' \(.*{outcome}", table.notes[-1])


@pytest.mark.parametrize(
    "form",
    ["%Y/%m/%d", "%d.%m.%Y", "%m/%d/%y", "%d %b %Y", "%B %d, %Y", "%d/%m/%Y %H:%M", "%FT%TZ"],
)
def test_dates_in_any_form_are_the_same_and_training_settles_their_order(form, path):
    table = with_column(path, "when", DAYS.dt.strftime(form))
    assert table.X["when"].tolist() == DAYS.tolist()
    for text in (DAYS[1].strftime(form), "2024-01-04"):
        path.write_text(f'when,x\n"{text}",0\n')
        assert NewTable.read(path, table.encoder.schema, None, [], True).X["when"][0] == DAYS[1]
    path.write_text("when,x\n45000,0\n")
    with pytest.raises(FormatError, match="line 2: '45000' in column 'when' is not a date"):
        NewTable.read(path, table.encoder.schema, None, [], True)


@pytest.mark.parametrize(
    ("name", "y", "has_classes"),
    [
        ("y", np.resize([2, 4], N), True),
        ("y", np.resize(range(3, 10), N), True),
        ("y", np.resize(range(1, 27), 260), True),
        ("class", RNG.poisson(20, 200), True),
        ("y", RNG.poisson(20, 200), False),
        ("y", RNG.geometric(0.2, 500), False),
        ("y", np.resize([0.5, 1.5, 2], N), False),
        ("y", [21992, 20995, 19995, 17809, 17500], False),
        ("y", [f"${k * 731:,}.50" for k in range(N)], False),
    ],
)
def test_labels_are_classes_unless_they_are_plainly_a_quantity(name, y, has_classes, path):
    pd.DataFrame({"x": np.linspace(0, 1, len(y)), name: y}).to_csv(path, index=False)
    assert read(path, name).has_classes == has_classes


def test_rows_without_a_label_are_left_out_and_counted(path):
    path.write_text("x,kind\n1,None\n2,?\n\n3,\n4,-\n5,NULL\n")
    assert contents(table := read(path)) == ({"x": [1, 4]}, ["None", "-"])
    assert table.notes[0] == "Read 2 rows, without 3 that lack a label."


@pytest.mark.fuzz
def test_a_mangled_table_is_refused_or_sound(path):
    pieces, rounds, n_read = [*',;"\n\t.-0 $', "", "null", "1e999", "1/2/2024"], fuzz_rounds(100), 0
    for rng in map(random.Random, range(rounds)):
        text = rng.choice(list(UNTIDY.values()))(TABLE)
        for _ in range(rng.choice([1, 1, 3])):
            at = rng.randrange(len(text))
            text = text[:at] + rng.choice(pieces) + text[at + rng.randrange(4) :]
        path.write_text(text, "utf-8")
        try:
            table = read(path)
            new = NewTable.read(path, table.encoder.schema, None, [], True)
        except FormatError:
            continue
        assert np.isfinite(table.encoder.fit_transform(table.X)).all()
        assert len(table.X) == len(table.y) <= len(new.X) == np.sum(~new.is_empty)
        n_read += 1
    assert 0.02 < n_read / rounds < 0.95
