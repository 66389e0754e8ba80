"""Load model files as estimators, and save estimators as LIBSVM model files."""

import os
import warnings
from dataclasses import replace
from numbers import Real
from typing import Any, TypeAlias, cast

import numpy as np
import scipy.sparse as sp
from sklearn.pipeline import Pipeline

from .._solvers import Model
from ..svm import (
    SVC,
    SVR,
    KernelSVM,
    LinearSVM,
    NuSVC,
    NuSVR,
    OneClassSVM,
    estimator_from,
    model_of,
)
from ._files import STANDARD_STREAM, FilePath, FormatError, check_writable, write_lines
from ._libsvm import LARGEST_INT, loss_in_file, model_lines, reordered
from ._model_file import ModelFile, shifted
from ._scaler import RangeScaler

Estimator: TypeAlias = SVC | NuSVC | OneClassSVM | SVR | NuSVR


def load_model(path: str | os.PathLike[str]) -> Pipeline | Estimator:
    """Read any model file as a fitted estimator that predicts as `mltk predict` does.

    A model that was trained on a table takes a data frame, such as `pandas.read_csv` gives. It
    finds its columns by name, or by position if they have none, and ignores the others.

    Any other model takes an array, a sparse matrix or a data frame of numbers. Column j is index
    j + 1 of the file or, if the model uses index 0, index j.

    Parameters
    ----------
    path : str or path-like
        The file. It is decompressed if its name ends in .gz, .bz2 or .xz.

    Returns
    -------
    model : Pipeline, SVC, NuSVC, OneClassSVM, SVR or NuSVR
        A pipeline of the steps "prepare" and "svm" if the file has columns or scaling. The SVM is
        like that of `load_libsvm_model`, with a table's labels in `classes_`.

    Raises
    ------
    ValueError
        If the file is not a whole, consistent model. The message has the line and the cause.

    See Also
    --------
    load_libsvm_model : Read a plain LIBSVM model file, with a choice of its first index.
    """
    file = ModelFile.read(_file(path), _warn)
    model, transformer = file.model, file.transformer
    if isinstance(transformer, RangeScaler):
        if transformer.indices_.all() and not _uses_index_zero(model):
            figures = transformer.indices_ - 1, transformer.centres_, transformer.radii_
            model, transformer = shifted(model, -1), RangeScaler.restored(*figures)
    elif not file.schema:
        return _estimator(model if _uses_index_zero(model) else shifted(model, -1))
    elif names := file.schema.class_names:
        is_boolean = [name.lower() for name in names] == ["false", "true"]  # as pandas reads them
        labels = np.array([False, True]) if is_boolean else np.array(names, dtype=object)
        model = replace(model, classes=labels[model.classes])
    return Pipeline([("prepare", transformer), ("svm", _estimator(model))])


def load_libsvm_model(path: str | os.PathLike[str], *, zero_based: bool = False) -> Estimator:
    """Read a LIBSVM model file as a fitted estimator that predicts as LIBSVM does.

    That includes tied votes, which go to the earliest label in the file, and the boundary of a
    one-class model, which is outside. The file has no feature count. A dense array must reach
    the file's largest index, sparse rows may be narrower, and what one side lacks counts as zero.

    Parameters
    ----------
    path : str or path-like
        The file. It is decompressed if its name ends in .gz, .bz2 or .xz.
    zero_based : bool, default=False
        Whether column j of X is index j in the file, rather than index j + 1.

    Returns
    -------
    model : SVC, NuSVC, OneClassSVM, SVR or NuSVR
        The file does not record training, so `C`, `nu` and `epsilon` have their defaults, and
        attributes such as `n_iter_` are absent. `support_vectors_` is sparse.

    Raises
    ------
    ValueError
        If the file is not a whole, consistent model. The message has the line and the cause.

    Warns
    -----
    UserWarning
        If the last line has no newline, since the file may then have been cut short.

    See Also
    --------
    save_libsvm_model : Write such a file.
    load_model : Read any model file.
    """
    first_index, file = _first_index(zero_based), ModelFile.read(_file(path), _warn)
    if file.transformer:
        raise FormatError(path, "the model comes with columns or scaling, so use load_model")
    if first_index and _uses_index_zero(file.model):
        raise FormatError(path, "the model uses index 0, so it needs zero_based=True")
    return _estimator(shifted(file.model, -first_index))


def save_libsvm_model(
    model: Estimator, path: str | os.PathLike[str], *, zero_based: bool = False
) -> None:
    """Write a fitted estimator as a LIBSVM model file, with every digit.

    LIBSVM then predicts as the estimator does. An existing file is replaced whole or not at all.

    Parameters
    ----------
    model : SVC, NuSVC, OneClassSVM, SVR or NuSVR
        A fitted or loaded estimator of `mltk.svm`.
    path : str or path-like
        The file. It is compressed if its name ends in .gz, .bz2 or .xz.
    zero_based : bool, default=False
        Whether column j of X is index j in the file, rather than index j + 1.

    Raises
    ------
    ValueError
        If predictions depend on something that the format cannot hold: labels other than 32-bit
        integers, a kernel that LIBSVM lacks, `break_ties`, probabilities with a class without
        weight, or the centre that keeps a linear model within `tol` on features far from zero.
    FileExistsError
        If the path holds a file that is neither a model nor empty.

    See Also
    --------
    load_libsvm_model : Read such a file.
    """
    lines = model_lines(shifted(_storable(model), _first_index(zero_based)))
    check_writable(_file(path), "model")
    write_lines(_file(path), lines)


def _file(path: FilePath) -> FilePath:
    """Only the command takes "-" for a standard stream."""
    return os.path.join(os.curdir, path) if path == STANDARD_STREAM else path


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=4)


def _first_index(zero_based: bool) -> int:
    if zero_based not in (True, False):  # scikit-learn's loader has "auto", which guesses
        raise ValueError(f"zero_based must be True or False. Got {zero_based!r} instead.")
    return 0 if zero_based else 1


def _uses_index_zero(model: Model) -> bool:
    return not (model.support if model.vectors is None else model.vectors.indices).all()


def _estimator(model: Model) -> Estimator:
    """An estimator's classes are sorted, and the file's order still settles its tied votes."""
    if model.classes is not None and model.n_classes > 1:
        order = np.argsort(model.classes)
        model = replace(reordered(model, order), class_order=np.argsort(order))
    return cast(Estimator, estimator_from(model))


def _storable(estimator: Estimator) -> Model:
    """The estimator's model, unless its predictions depend on something that a file lacks."""
    if isinstance(estimator, LinearSVM):
        raise TypeError(
            f"A {type(estimator).__name__} has no support vectors, which a LIBSVM model file "
            "consists of. Pickle it, or fit an SVC or SVR with kernel='linear'."
        )
    if not isinstance(estimator, KernelSVM):
        raise TypeError(
            f"A LIBSVM model file holds one estimator of mltk.svm, not a "
            f"{type(estimator).__module__}.{type(estimator).__name__}. It must be an SVC, "
            f"NuSVC, OneClassSVM, SVR or NuSVR: of a search or a pipeline, save the best "
            f"estimator or the last step."
        )
    model: Model = model_of(estimator)
    if model.function.call:
        raise _refusal(
            "a callable kernel. Fit on its matrix with kernel='precomputed', or pickle the model"
        )
    if not model.function.definition.libsvm_name:
        raise _refusal(f"the kernel {model.function.name!r}. Pickle the model")
    vectors: Any = 0 if model.vectors is None else model.vectors
    arrays = model.intercept, model.coef, vectors.data if sp.issparse(vectors) else vectors
    if not all(np.isfinite(each).all() for each in arrays):
        raise ValueError("The model has NaN or infinity among its fitted attributes.")
    if loss_in_file(model) > estimator.tol:
        raise _refusal(
            "this linear model: its features are so far from zero that rounding would change its "
            "predictions. Centre or scale them and fit again, or pickle the model"
        )
    if model.classes is not None:
        _check_classifier(model, estimator.break_ties)
    elif model.svm_type == "one_class" and model.boundary_is_inside and model.intercept[0] == 0:
        # LIBSVM counts the boundary as outside. A fit leaves any other intercept clear of it.
        return replace(model, intercept=np.full(1, np.finfo(float).tiny))
    return model


def _check_classifier(model: Model, break_ties: bool) -> None:
    assert model.classes is not None
    if break_ties and len(model.classes) > 2:
        raise _refusal(
            "break_ties=True: LIBSVM gives a tie to the earliest label. "
            "Call set_params(break_ties=False) to accept that"
        )
    for label in model.classes.tolist():
        if not (isinstance(label, Real) and -LARGEST_INT - 1 <= float(label) <= LARGEST_INT):
            raise _refusal(
                f"the label {label!r}, only 32-bit integers. To keep the labels, pickle the model, "
                f"or train on a CSV file with `mltk train --label COLUMN`. For LIBSVM itself, fit "
                f"on the codes of a sklearn.preprocessing.LabelEncoder, and store its classes_"
            )
    if model.sigmoids is not None and model.has_weight is not None and not model.has_weight.all():
        raise _refusal("probabilities for a class without weight. Fit without its rows")


def _refusal(what: str) -> ValueError:
    return ValueError(f"A LIBSVM model file cannot hold {what}.")
