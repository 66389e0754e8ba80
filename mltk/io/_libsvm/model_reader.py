"""Parse a model file, and refuse one that is cut short or inconsistent.

No count in the header sizes an allocation: each is only compared with what the file really holds.
"""

from array import array
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import numpy as np

from ..._solvers import KERNELS, Floats, Indices, KernelFunction, Model
from ...svm import ESTIMATORS, MOST_CLASSES
from .._files import FormatError, Lines, quoted
from .model_format import CLASSIFIER_TYPES, KERNEL_OF_TYPE, LIST_FIELDS, REGRESSOR_TYPES
from .rows import LARGEST_INT, WORD, Rows, parse_rows

N_DENSITY_MARKS = 10
# LIBSVM writes an infinite rho if a class has weight zero. A huge one casts the same votes.
INFINITE_RHO = {"inf": 1e300, "-inf": -1e300}
CHOICES = {"svm_type": tuple(ESTIMATORS), "kernel_type": tuple(KERNEL_OF_TYPE)}
INTEGER_LIMITS = {
    "degree": (0, LARGEST_INT),
    "nr_class": (1, MOST_CLASSES),
    "total_sv": (0, LARGEST_INT),
    "label": (-LARGEST_INT - 1, LARGEST_INT),
    "nr_sv": (0, LARGEST_INT),
}
FIELDS = {*CHOICES, *INTEGER_LIMITS, *LIST_FIELDS, "gamma", "coef0"}


def parse_model(lines: Lines, taken: list[str]) -> Model:
    """The model in the lines already `taken` and the rest. Its classes keep the file's order."""
    header = _Header(lines, chain(taken, lines))
    header.check()
    fields = header.fields
    return _model(fields, *_read_vectors(lines, fields["nr_class"] - 1, fields["total_sv"]))


def _model(fields: dict[str, Any], coef: Floats, rows: Rows) -> Model:
    if fields["nr_class"] == 1:  # a `Model` has at least one decision function; this one is zero
        zeros = {name: np.zeros(1) for name in ("rho", "probA", "probB") if name in fields}
        fields, coef = fields | zeros, np.zeros((1, 0))
    kernel = KERNEL_OF_TYPE[fields["kernel_type"]]
    gamma, degree, coef0 = (
        fields.get("gamma", 0.0),
        fields.get("degree", 3),
        fields.get("coef0", 0.0),
    )
    return Model(
        svm_type=fields["svm_type"],
        function=KernelFunction(kernel, gamma, degree, coef0),
        support=_serials(rows) if kernel == "precomputed" else np.arange(0),
        vectors=None if kernel == "precomputed" else rows.X,
        class_sizes=fields.get("nr_sv", np.array([len(rows.y)])),
        coef=coef,
        intercept=-fields["rho"],
        classes=fields.get("label"),
        sigmoids=np.array([fields["probA"], fields["probB"]]) if "probB" in fields else None,
        laplace_scale=None if "label" in fields else fields.get("probA"),
        density_marks=fields.get("prob_density_marks"),
        boundary_is_inside=False,
    )


class _Header:
    """The fields before the line `SV`, in any order."""

    def __init__(self, lines: Lines, texts: Iterable[str]) -> None:
        self._lines = lines
        self.fields: dict[str, Any] = {}
        self._line_of: dict[str, int] = {}
        for line in texts:
            if line == "SV":
                return
            name = next(WORD.finditer(line))[0]
            self.fields[name], self._line_of[name] = self._parse(name, line), lines.number
        cause = "ends before the line 'SV', so it is cut short" if self.fields else "is empty"
        raise FormatError(lines.path, f"the file {cause}")

    def _parse(self, name: str, line: str) -> Any:
        lines = self._lines
        if name not in FIELDS:
            raise lines.error(f"{quoted(name)} is not a field of a LIBSVM model")
        if name in self.fields:
            raise lines.error(f"{name} appears twice")
        most = self._most_values(name)
        if next(islice(WORD.finditer(line), most + 1, None), None):  # counts without splitting
            raise lines.error(f"{name} has more than the {most:,} value(s) that it can have")
        words = line.split()[1:]
        if name in LIST_FIELDS:
            numbers = [self._number(name, word) for word in words]
            return np.array(numbers, dtype=np.intp if name in INTEGER_LIMITS else float)
        if not words:
            raise lines.error(f"{name} needs a value")
        if name not in CHOICES:
            return self._number(name, words[0])
        if words[0] not in CHOICES[name]:
            known = ", ".join(CHOICES[name])
            raise lines.error(f"{name} must be one of {known}, not {quoted(words[0])}")
        return words[0]

    def _most_values(self, name: str) -> int:
        n_classes: int = self.fields.get("nr_class", MOST_CLASSES)
        if name in ("rho", "probA", "probB"):
            return max(1, n_classes * (n_classes - 1) // 2)
        limits = {"label": n_classes, "nr_sv": n_classes, "prob_density_marks": N_DENSITY_MARKS}
        return limits.get(name, 1)

    def _number(self, name: str, word: str) -> float:
        is_regression = self.fields.get("svm_type") in REGRESSOR_TYPES
        if name == "rho" and word in INFINITE_RHO and not is_regression:
            return INFINITE_RHO[word]
        if name in INTEGER_LIMITS:
            return self._lines.integer(word, name, *INTEGER_LIMITS[name])
        return self._lines.real(word, name)

    def check(self) -> None:
        """Raise unless the fields are all there, and fit together."""
        fields = self.fields
        self._need("svm_type", "kernel_type", "nr_class", "total_sv", "rho")
        self._need(*KERNELS[KERNEL_OF_TYPE[fields["kernel_type"]]].parameters)
        self._require("gamma", fields.get("gamma", 0) >= 0, "must not be negative")
        self._check_lengths()
        if fields["svm_type"] not in CLASSIFIER_TYPES:
            self._require("nr_class", fields["nr_class"] == 2, f"must be 2 in {fields['svm_type']}")
            return
        self._need("label", "nr_sv")
        if "probA" in fields or "probB" in fields:
            self._need("probA", "probB")
            self._require(
                "rho",
                not np.isin(fields["rho"], list(INFINITE_RHO.values())).any(),
                "is infinite, which leaves the probabilities undefined. Train without the rows "
                "of the class of weight zero, or without -b 1",
            )
        self._require("label", len(set(fields["label"])) == fields["nr_class"], "repeats a label")
        total, expected = fields["nr_sv"].sum(), fields["total_sv"]
        self._require("nr_sv", total == expected, f"sums to {total}, but total_sv is {expected}")
        self._require("total_sv", fields["nr_class"] > 1 or not total, "must be 0 with one class")

    def _check_lengths(self) -> None:
        svm_type, n_classes = self.fields["svm_type"], self.fields["nr_class"]
        if svm_type in CLASSIFIER_TYPES:
            lengths = dict.fromkeys(["rho", "probA", "probB"], n_classes * (n_classes - 1) // 2)
            lengths |= {"label": n_classes, "nr_sv": n_classes}
        elif svm_type == "one_class":
            lengths = {"rho": 1, "prob_density_marks": N_DENSITY_MARKS}
        else:
            lengths = {"rho": 1, "probA": 1}
        for name in filter(self.fields.__contains__, LIST_FIELDS):
            self._require(name, name in lengths, f"has no place in a model of type {svm_type}")
            found, needed = len(self.fields[name]), lengths[name]
            self._require(name, found == needed, f"has {found} values, but needs {needed}")

    def _need(self, *names: str) -> None:
        for name in names:
            self._require(name, name in self.fields, "is missing from the header")

    def _require(self, name: str, holds: bool, fault: str) -> None:
        if not holds:
            raise FormatError(self._lines.path, f"{name} {fault}", self._line_of.get(name))


def _read_vectors(lines: Lines, n_coef: int, total: int) -> tuple[Floats, Rows]:
    coef = array("d")

    def as_data_rows() -> Iterator[str]:
        for count, line in enumerate(lines):
            if count == total:
                raise lines.error(f"there are more support vectors than total_sv, {total}")
            words = line.split(maxsplit=n_coef)
            if len(words) < n_coef or ":" in words[n_coef - 1]:
                raise lines.error(f"a support vector must start with {n_coef} coefficient(s)")
            coef.extend(lines.real(word, "a coefficient") for word in words[:n_coef])
            yield " ".join(["0", *words[n_coef:]])

    rows = parse_rows(lines, as_data_rows())
    if len(rows.y) < total:
        cause = f"the file has {len(rows.y)} of its {total} support vectors, so it is cut short"
        raise FormatError(lines.path, cause)
    return np.array(coef).reshape(total, n_coef).T, rows


def _serials(rows: Rows) -> Indices:
    X, cause = rows.X, "a precomputed kernel's support vector must be just 0:N, for an integer N"
    rows.require(np.diff(X.indptr) == 1, cause)
    rows.require((X.indices == 0) & (X.data == X.data.round().clip(0, LARGEST_INT)), cause)
    return np.asarray(X.data, dtype=np.intp)
