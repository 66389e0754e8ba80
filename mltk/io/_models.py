"""The two public functions."""

import os

from ._conversion import Estimator, to_estimator, to_file
from ._files import FormatError, write_lines
from ._model_reader import read_model


def load_libsvm_model(path: str | os.PathLike[str], *, zero_based: bool = False) -> Estimator:
    """Read a LIBSVM model file as a fitted estimator that predicts as LIBSVM does.

    That includes tied votes, which go to the earliest label in the file, and the boundary of a
    one-class model, which is outside. The file has no feature count, so the estimator takes rows
    of any width, and whatever one side lacks counts as zero.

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

    See Also
    --------
    save_libsvm_model : Write such a file.
    """
    first_index, file = _first_index(zero_based), read_model(path)
    indices = file.serials if file.kernel_type == "precomputed" else file.vectors.indices
    if (indices < first_index).any():
        raise FormatError(path, "the model uses index 0, so it needs zero_based=True")
    return to_estimator(file, first_index)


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
        integers, a callable kernel, `break_ties`, or probabilities with a class without weight.

    See Also
    --------
    load_libsvm_model : Read such a file.
    """
    write_lines(path, to_file(model, _first_index(zero_based)).lines())


def _first_index(zero_based: bool) -> int:
    if zero_based not in (True, False):  # scikit-learn's loader has "auto", which guesses
        raise ValueError(f"zero_based must be True or False. Got {zero_based!r} instead.")
    return 0 if zero_based else 1
