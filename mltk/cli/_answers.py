"""What svm-predict says about rows: a prediction each, probabilities on request, and scores."""

import numpy as np

from .._solvers.arrays import Floats, Matrix
from ..io._conversion import Estimator
from ..svm import OneClassSVM
from ..svm._classifier import BaseClassifier

LEAST_DENSITY = 0.001


def answers(model: Estimator, X: Matrix, with_probabilities: bool) -> Floats:
    """A loaded model's prediction for each row, followed by any probabilities in its order."""
    if with_probabilities and isinstance(model, BaseClassifier):
        probabilities = model.predict_proba(X)[:, model._label_order]
        labels = model.classes_[model._label_order]
        return np.column_stack([labels[probabilities.argmax(axis=1)], probabilities])
    if with_probabilities and isinstance(model, OneClassSVM):
        assert model._density_marks is not None
        values = model.decision_function(X)
        normal = _chance_of_normal(values, model._density_marks)
        return np.column_stack([np.where(values > 0, 1, -1), normal, 1 - normal])
    return np.asarray(model.predict(X), dtype=float)[:, None]


def _chance_of_normal(values: Floats, marks: Floats) -> Floats:
    """A tenth for each mark passed. A value on the last mark gets 0, as it does in LIBSVM."""
    between = (values[:, None] < marks).argmax(axis=1) / len(marks)
    ends = [values < marks[0], values > marks[-1]]
    return np.select(ends, [LEAST_DENSITY, 1 - LEAST_DENSITY], between)


def regression_scores(predictions: Floats, y: Floats) -> tuple[float, float]:
    """The mean squared error and the squared correlation, which is NaN if either is constant."""
    with np.errstate(all="ignore"):
        error = np.mean((predictions - y) ** 2)
        if not (np.ptp(predictions) and np.ptp(y)):
            return float(error), np.nan
        return float(error), float(np.corrcoef(predictions, y)[0, 1] ** 2)


def laplace_lines(scale: float, gap: str = "") -> str:
    """How LIBSVM states a regression's probability model. Its two commands differ by a space."""
    return (
        "Prob. model for test data: target value = predicted value + z,\n"
        f"z: Laplace distribution e^(-|z|/sigma)/(2sigma),sigma={gap}{scale:g}"
    )
