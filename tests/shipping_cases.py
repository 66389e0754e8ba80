"""Small fitted models that leave mltk by way of ONNX and of scikit-learn."""

from pathlib import Path

import numpy as np
import scipy.sparse as sp
from sklearn.base import is_classifier

from mltk._solvers import KERNELS
from mltk.io import load_libsvm_model

NAMED_KERNELS = [name for name, each in KERNELS.items() if each.measure != "given"]
LIBSVM_FILES = Path(__file__).parent / "stored" / "libsvm" / "0.1.0"
NAMES = np.array(["ash", "birch", "cèdre", "elm", "fir"])

_rng = np.random.default_rng(0)
# Exact in float32, never negative, with zeros. X never uses its third column, and NEW does.
X, NEW = (
    np.maximum(_rng.normal(0.4, 0.6, (n, 6)), 0).astype("f4").astype(float) for n in (90, 300)
)
X[:, 2] = 0
TARGETS = np.sin(3 * X[:, 0]) + X[:, 1] + 0.3 * _rng.normal(size=len(X))


def labels(n_classes):
    """Classes of equal size, noisy enough for tied votes."""
    return TARGETS.argsort().argsort() * n_classes // len(X)


def fit(estimator, n_classes=4, sparse=False):
    if type(estimator).__name__ == "NuSVC":
        estimator.set_params(nu=0.9)  # the classes overlap too much for a smaller one
    y = NAMES[labels(n_classes)] if is_classifier(estimator) else TARGETS
    return estimator.fit(sp.csr_matrix(X) if sparse else X, y)


def loaded_classifier():
    """A model with probabilities whose file lists the labels 7, -3, 2, and rows with tied votes."""
    model = load_libsvm_model(LIBSVM_FILES / "c_svc.model")
    rows = np.random.default_rng(0).uniform(-1, 1, (4000, model.support_vectors_.shape[1]))
    rows = rows.astype("f4").astype(float)
    assert has_ties(model, rows)
    return model, rows


def has_ties(model, rows):
    votes = np.sort(model.decision_function(rows).round())
    return (votes[:, -1] == votes[:, -2]).any()
