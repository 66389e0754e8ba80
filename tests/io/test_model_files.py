"""The lines that a model file starts with if its rows need preprocessing."""

import random

import numpy as np
import pandas as pd
import pytest
from fuzzing import fuzz_rounds

from mltk.io import FormatError, ModelFile, load_model

SVM = (
    "svm_type c_svc\nkernel_type linear\nnr_class 2\ntotal_sv 1\nrho 0\nlabel 1 0\nnr_sv 1 0\n"
    "SV\n1 1:1\n"
)
VERSION_1 = (
    'mltk_model 1\n{"columns": ["a"], "label": "y", "class_names": ["u", "v"], '
    '"scaling": {"indices": [1], "centres": [2], "radii": [4]}}\n' + SVM
)
VERSION_2 = (
    'mltk_model 2\n{"columns": [{"name": "a", "fill": 3, "centre": 2, "scale": 4}, '
    '{"name": "b", "kind": "category", "categories": ["", "p"]}], "header": ["a", "b", "y"], '
    '"label": "y", "class_names": ["u", "v"]}\n' + SVM
)
FRAME = pd.DataFrame({"a": [1, 4], "b": ["p", None]})


@pytest.fixture
def path(tmp_path):
    return tmp_path / "file"


@pytest.mark.parametrize("text", [VERSION_1, VERSION_2], ids=["1", "2"])
def test_a_file_means_the_same_once_it_is_written_again(text, path):
    path.write_text(text)
    for _ in range(2):
        model = load_model(path)
        assert model.decision_function(FRAME).tolist() == [-0.25, 0.5]
        assert model.predict(FRAME).tolist() == ["u", "v"]
        ModelFile.read(path, pytest.fail).write(path, 1e-3)


@pytest.mark.parametrize(
    ("text", "old", "new", "message"),
    [
        (VERSION_2, "mltk_model 2", "mltk_model 3", "version '3' of the format.* Upgrade mltk"),
        (VERSION_1, '"v"', '"v", "w"', "class_names does not match"),
        (VERSION_1, "1:1", "2:1", "more features than columns"),
        (VERSION_2, "1:1", "4:1", "more features than columns"),
        (SVM, "svm_type c_svc", "solver_type L2R_LR", "a LIBLINEAR model. Train"),
        (SVM, "svm_type c_svc", "SVM-light Version V6.02", "an SVMlight model. Train"),
        (SVM, "svm_type c_svc", "% Iris\n\n@relation iris", "an ARFF file. Save"),
        *(
            (VERSION_1, old, new, "line 2: .* damaged")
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
        *(
            (VERSION_2, old, new, "line 2: .* damaged")
            for old, new in [
                ('"scale": 4', '"scale": 0'),
                ('"fill": 3', '"fill": "3"'),
                ('"category"', '"colour"'),
                ('["", "p"]', '["P", "p"]'),
                ('"name": "b"', '"name": "a"'),
            ]
        ),
    ],
    ids=lambda value: value[:12],
)
def test_a_damaged_or_foreign_model_is_refused_with_the_cause(text, old, new, message, path):
    path.write_text(text.replace(old, new))
    with pytest.raises(FormatError, match=message):
        load_model(path)


@pytest.mark.fuzz
@pytest.mark.parametrize("text", [VERSION_1, VERSION_2], ids=["1", "2"])
def test_a_mangled_file_is_refused_or_sound(text, path):
    pieces, rounds, n_read = [*',;"\n[]{}.-0 ', "", "null", "1e999", "[]"], fuzz_rounds(400), 0
    for rng in map(random.Random, range(rounds)):
        at = rng.randrange(len(text.partition("svm_type")[0]))
        path.write_text(text[:at] + rng.choice(pieces) + text[at + rng.randrange(4) :], "utf-8")
        try:
            model = load_model(path)
        except FormatError:
            continue
        frame = pd.DataFrame(dict.fromkeys(model.feature_names_in_, (1, 4)))
        assert np.isfinite(model.decision_function(frame)).all()
        n_read += 1
    assert 0.02 < n_read / rounds < 0.95
