"""What svm-predict says about rows, and the probability data of the types without sigmoids."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._solvers import Floats, Matrix, Model, map_values, probabilities, winners

LEAST_DENSITY = 0.001
MARKS_PER_SIDE = 5
OUTLIER_DEVIATIONS = 5


def answers(model: Model, X: Matrix, with_probabilities: bool, n_threads: int | None) -> Floats:
    """Each row's prediction, followed by any probabilities."""

    def of_values(values: Floats) -> Any:
        if model.classes is not None:
            if not with_probabilities:
                return model.classes[winners(model, values)][:, None]
            chances = probabilities(model, values)
            return np.c_[model.classes[chances.argmax(axis=1)], chances]
        if model.svm_type != "one_class":
            return values.T
        signs = np.where(values.T > 0, 1, -1)
        if not with_probabilities:
            return signs
        assert model.density_marks is not None
        normal = _chance_of_normal(values[0], model.density_marks)
        return np.c_[signs, normal, 1 - normal]

    return np.asarray(map_values(model, X, of_values, n_threads), dtype=float)


def _chance_of_normal(values: Floats, marks: Floats) -> Floats:
    """A tenth for each mark passed. A value on the last mark gets 0, as it does in LIBSVM."""
    between = (values[:, None] < marks).argmax(axis=1) / len(marks)
    ends = [values < marks[0], values > marks[-1]]
    return np.select(ends, [LEAST_DENSITY, 1 - LEAST_DENSITY], between)


def density_marks(values: Floats, warn: Callable[[str], None]) -> Floats | None:
    """The midpoints between the quintiles of the decision values on each side of zero."""
    outside, inside = np.sort(values[values < 0]), np.sort(values[values >= 0])
    if min(len(outside), len(inside)) < MARKS_PER_SIDE:
        warn(
            f"The model gets no probabilities: they need {MARKS_PER_SIDE} rows on each side of "
            f"the boundary, and there are {len(inside)} inside and {len(outside)} outside."
        )
        return None
    steps = np.arange(MARKS_PER_SIDE)
    below = outside[steps * len(outside) // MARKS_PER_SIDE]
    above = inside[(steps + 1) * len(inside) // MARKS_PER_SIDE - 1]
    knots = np.concatenate([below, [0], above])
    return np.asarray((knots[:-1] + knots[1:]) / 2)


def laplace_scale(residuals: Floats) -> float:
    """The mean size of the residuals, without the outliers of a Laplace distribution."""
    sizes = abs(residuals)
    deviation = np.sqrt(2) * sizes.mean()
    return float(sizes[sizes <= OUTLIER_DEVIATIONS * deviation].mean())


def regression_scores(predictions: Floats, y: Floats) -> tuple[float, float]:
    """The mean squared error and the squared correlation, which is NaN if either is constant."""
    with np.errstate(all="ignore"):
        error = np.mean((predictions - y) ** 2)
        if not (np.ptp(predictions) and np.ptp(y)):
            return float(error), np.nan
        return float(error), float(np.corrcoef(predictions, y)[0, 1] ** 2)


def laplace_lines(scale: float, gap: str = "") -> str:
    """A regression's probability model. svm-train puts a gap before sigma's value."""
    return (
        "Prob. model for test data: target value = predicted value + z,\n"
        f"z: Laplace distribution e^(-|z|/sigma)/(2sigma),sigma={gap}{scale:g}"
    )
