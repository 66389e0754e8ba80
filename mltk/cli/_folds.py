"""Cross-validation as LIBSVM does it: shuffled, stratified for classes, and never refused."""

import warnings
from argparse import Namespace

import numpy as np
from sklearn.base import clone

from .._solvers.arrays import Floats, Indices, Matrix
from ..io._conversion import Estimator, to_estimator
from ..io._model_file import CLASSIFIER_TYPES
from ._answers import answers
from ._console import progress
from ._fitting import fit


def split(args: Namespace, y: Floats, n_folds: int) -> Indices:
    """Each row's fold. Unlike scikit-learn's splitters, this takes classes of any size."""
    if len(y) < 2:
        raise ValueError("Cross-validation needs at least two rows.")
    order = np.random.RandomState(args.seed).permutation(len(y))
    if args.type in CLASSIFIER_TYPES:
        order = order[np.argsort(y[order], kind="stable")]
    folds = np.empty(len(y), dtype=np.intp)
    folds[order] = np.arange(len(y)) % n_folds
    return folds


def requested_folds(args: Namespace, y: Floats) -> Indices:
    """The folds that -v asks for."""
    folds = split(args, y, args.folds)
    if args.folds > len(y):
        warnings.warn(f"There are only {len(y)} rows, so each is a fold.", stacklevel=1)
    return folds


def held_out_predictions(
    args: Namespace, estimator: Estimator, X: Matrix, y: Floats, folds: Indices
) -> Floats:
    """Each row's prediction by a model of the other folds."""
    estimator, predictions = clone(estimator).set_params(verbose=False), np.empty(len(y))
    for fold in progress(args, "cross-validating", range(folds.max() + 1), unit="fold"):
        held_out = folds == fold
        file, _ = fit(estimator, X[~held_out], y[~held_out])
        model = to_estimator(file, first_index=0).set_params(n_threads=args.threads)
        predictions[held_out] = answers(model, X[held_out], file.has_probabilities)[:, 0]
    return predictions
