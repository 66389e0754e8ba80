"""The probability data of regression and one-class models, which only model files carry."""

import warnings
from argparse import Namespace
from dataclasses import replace

import numpy as np

from .._solvers.arrays import Floats, Matrix
from ..io._conversion import Estimator, to_estimator
from ..io._model_file import REGRESSOR_TYPES, ModelFile
from ._folds import held_out_predictions, split

N_FOLDS = 5
OUTLIER_DEVIATIONS = 5
MARKS_PER_SIDE = 5


def with_probability_data(
    args: Namespace, file: ModelFile, estimator: Estimator, X: Matrix, y: Floats
) -> ModelFile:
    """Add what `-b 1` needs. A classifier got that in its fit."""
    if file.svm_type in REGRESSOR_TYPES:
        residuals = y - held_out_predictions(args, estimator, X, y, split(args, y, N_FOLDS))
        return replace(file, probA=np.array([laplace_scale(residuals)]))
    if file.svm_type == "one_class":
        model = to_estimator(file, first_index=0).set_params(n_threads=args.threads)
        return replace(file, prob_density_marks=density_marks(model.decision_function(X)))
    return file


def laplace_scale(residuals: Floats) -> float:
    """The mean size of the residuals that a Laplace distribution of that scale makes credible."""
    sizes = abs(residuals)
    deviation = np.sqrt(2) * sizes.mean()
    return float(sizes[sizes <= OUTLIER_DEVIATIONS * deviation].mean())


def density_marks(values: Floats) -> Floats | None:
    """The midpoints between the quintiles of the decision values on each side of zero."""
    outside, inside = np.sort(values[values < 0]), np.sort(values[values >= 0])
    if min(len(outside), len(inside)) < MARKS_PER_SIDE:
        warnings.warn(
            f"The model gets no probabilities: they need {MARKS_PER_SIDE} rows on each side of "
            f"the boundary, and there are {len(inside)} inside and {len(outside)} outside.",
            stacklevel=1,
        )
        return None
    steps = np.arange(MARKS_PER_SIDE)
    below = outside[steps * len(outside) // MARKS_PER_SIDE]
    above = inside[(steps + 1) * len(inside) // MARKS_PER_SIDE - 1]
    knots = np.concatenate([below, [0], above])
    return np.asarray((knots[:-1] + knots[1:]) / 2)
