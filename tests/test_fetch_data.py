"""The script that builds the benchmarks' data, on made-up sources of the real ones' forms."""

import io
import tarfile
from urllib.error import URLError

import fetch_data
import numpy as np
from sklearn.datasets import load_svmlight_file


def test_a_table_keeps_its_complete_rows_and_a_failed_download_leaves_nothing(
    monkeypatch, tmp_path
):
    def download(url):
        if url != fetch_data.HOUSING:
            raise URLError("no route")
        return b"age,rooms,median_house_value,ocean_proximity\n4,2,250000,BAY\n5,,100000,BAY\n"

    monkeypatch.setattr(fetch_data, "download", download)
    assert fetch_data.fetch(tmp_path, ["polarity.gz", "housing.gz"]) == ["polarity.gz"]
    assert [path.name for path in tmp_path.iterdir()] == ["housing.gz"]
    X, y = load_svmlight_file(tmp_path / "housing.gz")
    assert (X.toarray().tolist(), y.tolist()) == ([[4, 2]], [2.5])


def test_sentences_become_word_counts(monkeypatch, tmp_path):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for side, text in (("neg", b"bad \x85 bad film\n"), ("pos", b"good film\n")):
            member = tarfile.TarInfo(f"rt-polaritydata/rt-polarity.{side}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text))
    monkeypatch.setattr(fetch_data, "download", lambda url: packed.getvalue())
    fetch_data.fetch(tmp_path, ["polarity.gz"])
    X, y = load_svmlight_file(tmp_path / "polarity.gz")
    assert (X.toarray().tolist(), y.tolist()) == ([[2, 1, 0], [0, 1, 1]], [-1, 1])


def test_openml_labels_become_numbers(monkeypatch, tmp_path):
    rows = np.eye(2), np.array(["h", "g"], dtype=object)
    monkeypatch.setattr(fetch_data, "fetch_openml", lambda **_: rows)
    fetch_data.fetch(tmp_path, ["magic.gz", "letter.gz"])
    assert load_svmlight_file(tmp_path / "magic.gz")[1].tolist() == [-1, 1]
    assert load_svmlight_file(tmp_path / "letter.gz")[1].tolist() == [2, 1]
