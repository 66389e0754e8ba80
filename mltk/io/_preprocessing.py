"""What `mltk train` stores beside a model that LIBSVM's format cannot hold.

Such a file starts with the line `mltk_model VERSION` and a line of JSON. A LIBSVM model follows.
"""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from .._solvers import Floats, Indices, Model, error_of_weight_form, features_in_use
from ._files import FilePath, FormatError, Lines, quoted
from ._model_format import in_weight_form, loss_in_file
from ._ranges import only_features, varying_features
from ._rows import LARGEST_INT

MARK, VERSION = "mltk_model", "1"


class Scaling(NamedTuple):
    """Feature `indices[k]` becomes (x - centres[k]) / radii[k]. Other features are left out."""

    indices: Indices  # rising
    centres: Floats
    radii: Floats

    @classmethod
    def fit(cls, X: sp.csr_array) -> "Scaling":
        """Map each varying feature onto [-1, 1], but leave the zeros of a mostly zero one alone."""
        indices, lows, highs = varying_features(X)
        varying = only_features(X, indices)
        counts = np.bincount(varying.indices[varying.data != 0], minlength=len(indices))
        centres = np.where(2 * counts >= X.shape[0], lows / 2 + highs / 2, 0)
        return cls(indices, centres, np.maximum(highs / 2 - lows / 2, np.finfo(float).tiny))

    def apply(self, X: sp.csr_array) -> sp.csr_array:
        """The scaled rows, with their features at the same indices."""
        centres = sp.csr_array(self.centres[None])[np.zeros(X.shape[0], dtype=int)]
        moved = (only_features(X, self.indices) - centres).sorted_indices()
        with np.errstate(over="ignore"):
            values = moved.data / self.radii[moved.indices]
        if not np.isfinite(values).all():
            raise ValueError("A feature is too far outside its range in training to be scaled.")
        shape = X.shape[0], max(X.shape[1], int(self.indices.max(initial=0)) + 1)
        return sp.csr_array((values, self.indices[moved.indices], moved.indptr), shape=shape)


@dataclass(frozen=True)
class Preprocessing:
    """How a user's rows become the model's, and its labels the user's."""

    columns: list[str] | None = None  # a table's, for the indices from 1
    label: str | None = None  # the column of the labels
    class_names: list[str] | None = None  # for the labels from 0
    scaling: Scaling | None = None

    def lines(self) -> Iterator[str]:
        """The start of the file: nothing, if LIBSVM's format is enough."""
        fields = {name: value for name, value in vars(self).items() if value is not None}
        if self.scaling:
            fields["scaling"] = {name: A.tolist() for name, A in self.scaling._asdict().items()}
        if fields:
            yield f"{MARK} {VERSION}\n"
            yield json.dumps(fields).replace("#", r"\u0023") + "\n"  # a bare # starts a comment

    def check_against(self, model: Model, path: FilePath) -> None:
        """Raise unless this fits the model that follows it in the file."""
        labels = [] if model.classes is None else sorted(model.classes)
        if self.class_names and labels != list(range(len(self.class_names))):
            raise FormatError(path, "class_names does not match the model's labels")
        if self.columns or self.scaling:
            if model.vectors is None:
                raise FormatError(path, "a precomputed kernel cannot have columns or scaling")
            if self.columns and model.vectors.shape[1] > len(self.columns) + 1:
                raise FormatError(path, "the model has more features than columns")


def accurate_in_file(
    model: Model, scaling: Scaling | None, tol: float
) -> tuple[Model, Scaling | None]:
    """The model and its scaling, in a form whose decision values a file keeps within `tol`."""
    if model.origin is None or loss_in_file(model) <= tol:
        return model, scaling
    plain = in_weight_form(model)
    if scaling or error_of_weight_form(model, plain.vectors, tol) <= tol:
        return plain, scaling
    used = features_in_use(plain.vectors)  # even one product cancels, so the rows are centred
    centres = only_features(sp.csr_array(model.origin.point), used).toarray()[0]
    return replace(plain, intercept=model.origin.values), Scaling(used, centres, np.ones(len(used)))


def read_preprocessing(lines: Lines) -> tuple[Preprocessing, list[str]]:
    """Read the start of a model file. Also returns its first line, if that is already LIBSVM's."""
    first = next(iter(lines), "")
    words = first.split(maxsplit=1)
    if words[:1] != [MARK]:
        return Preprocessing(), [first] if first else []
    if (version := "".join(words[1:])) != VERSION:
        raise lines.error(
            f"the file has version {quoted(version)} of the format, and this mltk reads {VERSION}. "
            f"Upgrade mltk"
        )
    try:
        return _parse(json.loads(next(iter(lines), ""))), []
    except FormatError:
        raise
    except (ValueError, TypeError, OverflowError, RecursionError):
        raise lines.error("the columns, labels and scaling are damaged or cut short") from None


def _parse(fields: Any) -> Preprocessing:
    fields = dict(**fields)
    names = [fields[key] for key in ("columns", "class_names") if key in fields]
    if not all(map(_are_names, [*names, [fields.get("label", "")]])):
        raise ValueError
    if "scaling" in fields:
        indices, centres, radii = table = np.array(Scaling(**fields["scaling"]), dtype=float)
        are_rising = np.array_equal(indices, np.unique(indices.round().clip(0, LARGEST_INT)))
        if not (np.isfinite(table).all() and are_rising and (radii > 0).all()):
            raise ValueError
        fields["scaling"] = Scaling(indices.astype(np.intp), centres, radii)
    return Preprocessing(**fields)


def _are_names(names: Any) -> bool:
    is_text = isinstance(names, list) and all(isinstance(name, str) for name in names)
    return is_text and 0 < len(set(names)) == len(names)
