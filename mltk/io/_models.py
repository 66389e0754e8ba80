"""Load and save estimators as LIBSVM model files."""

import os
import warnings
from dataclasses import replace
from numbers import Real
from typing import Any, TypeAlias, cast

import numpy as np
import scipy.sparse as sp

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
from ._model_format import loss_in_file, model_lines, reordered
from ._model_reader import read_model
from ._preprocessing import Preprocessing
from ._rows import LARGEST_INT

Estimator: TypeAlias = SVC | NuSVC | OneClassSVM | SVR | NuSVR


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
    """
    first_index, (model, preprocessing) = _first_index(zero_based), read_model(_file(path), _warn)
    if preprocessing != Preprocessing():
        cause = "the model comes with column names or scaling, so only `mltk predict` can use it"
        raise FormatError(path, cause)
    if model.classes is not None and model.n_classes > 1:
        order = np.argsort(model.classes)
        model = replace(reordered(model, order), class_order=np.argsort(order))
    indices = model.support if model.vectors is None else model.vectors.indices
    if (indices < first_index).any():
        raise FormatError(path, "the model uses index 0, so it needs zero_based=True")
    return cast(Estimator, estimator_from(_shifted(model, -first_index)))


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
    lines = model_lines(_shifted(_storable(model), _first_index(zero_based)))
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


def _shifted(model: Model, shift: int) -> Model:
    """The model for rows whose columns have moved right by this much."""
    if model.vectors is None:
        return replace(model, support=model.support.astype(np.intp) + shift)
    vectors = sp.csr_array(model.vectors)
    indices = vectors.indices.astype(np.int64) + shift
    if indices.max(initial=0) > LARGEST_INT:
        raise _refusal(f"the feature index {indices.max()}; the largest is {LARGEST_INT}")
    shape = vectors.shape[0], max(1, vectors.shape[1] + shift)
    return replace(model, vectors=sp.csr_array((vectors.data, indices, vectors.indptr), shape))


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
    model = model_of(estimator)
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
