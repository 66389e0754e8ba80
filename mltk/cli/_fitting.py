"""From svm-train's flags and a data file's rows to an estimator, and on to a model file."""

import math
import warnings
from argparse import Namespace
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import clone, is_classifier

from .._solvers.arrays import Floats, Indices, Matrix
from ..io._conversion import ESTIMATORS, KERNEL_TYPES, KERNELS, Estimator, svm_type_of, to_file
from ..io._model_file import ModelFile
from ._inputs import serials_of
from ._parser import UsageError


def estimator_for(args: Namespace, X: Matrix, y: Floats) -> Estimator:
    """The unfitted estimator that the flags describe for this data."""
    largest_index = X.shape[1] - 1
    settings = {
        "kernel": KERNELS[args.kernel],
        "degree": args.degree,
        "gamma": args.gamma or (1 / largest_index if largest_index else 0.0),
        "coef0": args.coef0,
        "C": args.cost,
        "nu": args.nu,
        "epsilon": args.epsilon,
        "class_weight": _class_weights(args, y),
        "cache_size": args.cache_size,
        "tol": args.tolerance,
        "shrinking": args.shrinking,
        "n_threads": args.threads,
    }
    model = ESTIMATORS[args.type]()
    model.set_params(**{name: settings[name] for name in settings.keys() & model.get_params()})
    return model


def _class_weights(args: Namespace, y: Floats) -> dict[float, float] | None:
    for label, weight in args.weight:
        if weight <= 0:
            raise UsageError(f"the weight of class {label:g} must be above 0, not {weight:g}")
    if args.weight and args.type != "c_svc":
        warnings.warn("-w applies only to c_svc, and is ignored.", stacklevel=1)
    if not args.weight or args.type != "c_svc":
        return None
    # Every class gets an entry, since a fold may lack one, and then scikit-learn wants the rest.
    weights = dict.fromkeys(np.unique(y).tolist(), 1.0)
    for label, weight in args.weight:
        if label in weights:
            weights[label] *= weight
        else:
            warnings.warn(f"No row has the label {label:.17g}, which -w names.", stacklevel=1)
    if not all(0 < weight < math.inf for weight in weights.values()):
        raise UsageError("the weights of a class multiply to 0 or infinity")
    return weights


def fit_matrix(estimator: Estimator, X: Matrix) -> Matrix:
    """What the estimator's `fit` takes for these rows of a file."""
    return X.take(serials_of(X), axis=1) if estimator.kernel == "precomputed" else X


def fit(estimator: Estimator, X: Matrix, y: Floats) -> tuple[ModelFile, Estimator | None]:
    """Fit a copy to rows of a file. A single class makes a model file, but no estimator."""
    labels = label_order(y) if is_classifier(estimator) else None
    if labels is not None and len(labels) == 1:
        return _constant_model(estimator, labels), None
    fitted = clone(estimator).fit(fit_matrix(estimator, X), y if labels is None else y.astype(int))
    file = to_file(fitted, first_index=0)
    if estimator.kernel == "precomputed":
        file = file.with_serials(serials_of(X)[file.serials])
    if labels is not None:
        file = file.reordered(np.searchsorted(fitted.classes_, labels))
    return file, fitted


def label_order(y: Floats) -> Indices:
    """LIBSVM's order: by first appearance, except that +1 comes before -1 if there is no other."""
    labels, first_rows = np.unique(y.astype(np.intp), return_index=True)
    return labels[::-1] if labels.tolist() == [-1, 1] else labels[np.argsort(first_rows)]


def _constant_model(estimator: Any, labels: Indices) -> ModelFile:
    sigmoids = np.empty(0) if estimator.probability else None
    return ModelFile(
        svm_type_of(estimator),
        KERNEL_TYPES[estimator.kernel],
        rho=np.empty(0),
        coef=np.empty((0, 0)),
        vectors=sp.csr_array((0, 1)),
        degree=estimator.degree,
        gamma=estimator.gamma,
        coef0=estimator.coef0,
        label=labels,
        nr_sv=np.zeros(1, dtype=np.intp),
        probA=sigmoids,
        probB=sigmoids,
    )
