"""A model file: LIBSVM's text, after two more lines if the rows need preprocessing.

Those are `mltk_model VERSION` and a line of JSON. Version 1 has the scaling of LIBSVM's rows or,
from release 0.2.0, a table of numbers. Version 2 has a table's schema.
"""

import json
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np
import scipy.sparse as sp

from .._solvers import Model, error_of_weight_form
from .._solvers.rows import features_in_use
from ._files import FilePath, FormatError, Lines, Warn, open_lines, quoted, write_lines
from ._libsvm import (
    LARGEST_INT,
    in_weight_form,
    loss_in_file,
    model_lines,
    only_features,
    parse_model,
)
from ._scaler import RangeScaler

if TYPE_CHECKING:
    from ._tables import Schema, TableEncoder

Transformer: TypeAlias = "RangeScaler | TableEncoder | None"

MARK, VERSIONS = "mltk_model", ("1", "2")
HARMLESS_ERROR = 1e-3  # as a share of the decision values' spread


@dataclass(frozen=True)
class ModelFile:
    """An SVM, and the fitted transformer, if any, that turns a user's rows into the SVM's.

    For LIBSVM's rows, column j of the model is index j of the file. A table's features are
    numbered from 1 in the file and from 0 here. The classes are in the file's order.
    """

    model: Model
    transformer: Transformer = None

    @property
    def schema(self) -> "Schema | None":
        """The training table, or None for LIBSVM's rows."""
        return getattr(self.transformer, "schema_", None)

    def features(self, X: Any) -> Any:
        """The rows that the SVM sees."""
        return self.transformer.transform(X) if self.transformer else X

    @classmethod
    def read(cls, path: FilePath, warn: Warn) -> Self:
        """Read and check a file."""
        with open_lines(path) as lines:
            first = next(iter(lines), "")
            word, version = [*first.split(maxsplit=1), "", ""][:2]
            transformer = _read_transformer(lines, version) if word == MARK else None
            self = cls(parse_model(lines, [first] * (word not in (MARK, ""))), transformer)
        if transformer and self.model.vectors is None:
            raise FormatError(path, "a precomputed kernel cannot have columns or scaling")
        if self.schema:
            self = replace(self, model=_for_table(self.model, self.schema, path))
        lines.warn_if_unterminated(warn)
        return self

    def write(self, path: FilePath, tol: float) -> None:
        """Replace a file, in a form that keeps the decision values within `tol`."""
        stored = self._accurate(tol)
        model = shifted(stored.model, 1) if self.schema else stored.model
        write_lines(path, chain(stored._first_lines(), model_lines(model)))

    def _accurate(self, tol: float) -> Self:
        model = self.model
        if model.origin is None or loss_in_file(model) <= tol:
            return self
        plain = in_weight_form(model)
        error = error_of_weight_form(model, plain.vectors, tol)
        if self.transformer and error > HARMLESS_ERROR:
            raise ValueError(
                "A file cannot hold features this far from zero. Leave out --no-scale."
            )
        if self.transformer or error <= tol:
            return replace(self, model=plain)
        used = features_in_use(plain.vectors)  # even one product cancels, so the rows are centred
        centres = only_features(sp.csr_array(model.origin.point), used).toarray()[0]
        centring = RangeScaler.restored(used, centres, np.ones(len(used)))
        return type(self)(replace(plain, intercept=model.origin.values), centring)

    def _first_lines(self) -> Iterator[str]:
        if isinstance(scaler := self.transformer, RangeScaler):
            arrays = {
                "indices": scaler.indices_,
                "centres": scaler.centres_,
                "radii": scaler.radii_,
            }
            version, fields = 1, {"scaling": {name: A.tolist() for name, A in arrays.items()}}
        elif self.schema:
            version, fields = 2, self.schema.to_json()
        else:
            return
        yield f"{MARK} {version}\n"
        yield json.dumps(fields).replace("#", r"\u0023") + "\n"  # a bare # starts a comment


def shifted(model: Model, shift: int) -> Model:
    """The model for rows whose columns have moved right by this much."""
    if model.vectors is None:
        return replace(model, support=model.support.astype(np.intp) + shift)
    vectors = sp.csr_array(model.vectors)
    indices = vectors.indices.astype(np.int64) + shift
    if (largest := indices.max(initial=0)) > LARGEST_INT:
        raise ValueError(
            f"A LIBSVM model file cannot hold the feature index {largest}; the largest is "
            f"{LARGEST_INT}."
        )
    shape = vectors.shape[0], max(1, vectors.shape[1] + shift)
    return replace(model, vectors=sp.csr_array((vectors.data, indices, vectors.indptr), shape))


def _read_transformer(lines: Lines, version: str) -> Transformer:
    if version not in VERSIONS:
        raise lines.error(
            f"the file has version {quoted(version)} of the format, and this mltk reads up to "
            f"{VERSIONS[-1]}. Upgrade mltk"
        )
    text = next(iter(lines), "")
    try:
        fields = dict(**json.loads(text))
        if version == "1":
            scaler = RangeScaler.restored(**fields.pop("scaling")) if "scaling" in fields else None
            if not fields:
                return scaler
            fields = _as_version_2(fields, scaler)
        from ._tables import Schema, TableEncoder

        return TableEncoder.restored(Schema.from_json(fields))
    except (ValueError, TypeError, LookupError, OverflowError, RecursionError):
        raise lines.error("the columns, labels and scaling are damaged or cut short") from None


def _as_version_2(fields: dict[str, Any], scaler: RangeScaler | None) -> dict[str, Any]:
    """A table of version 1 has only numbers, which are never imputed."""
    columns = [{"name": name, "fill": None} for name in fields["columns"]]
    if scaler:
        figures = zip(scaler.centres_.tolist(), scaler.radii_.tolist(), strict=True)
        figures_of = dict(zip(scaler.indices_.tolist(), figures, strict=True))
        for index, column in enumerate(columns, 1):  # a feature that was left out becomes 0
            column["centre"], column["scale"] = figures_of.get(index, (0.0, sys.float_info.max))
    return fields | {"columns": columns, "header": fields["columns"]}


def _for_table(model: Model, schema: "Schema", path: FilePath) -> Model:
    """The model with the encoder's columns, if the two fit together."""
    labels = [] if model.classes is None else sorted(model.classes)
    if schema.class_names and labels != list(range(len(schema.class_names))):
        raise FormatError(path, "class_names does not match the model's labels")
    vectors = sp.csr_array(model.vectors)
    if vectors.shape[1] > schema.n_features + 1 or not vectors.indices.all():
        raise FormatError(path, "the model has more features than columns")
    arrays = vectors.data, vectors.indices - 1, vectors.indptr
    return replace(model, vectors=sp.csr_array(arrays, (vectors.shape[0], schema.n_features)))
