"""The dual objectives of any library's fitted SVM."""

import numpy as np

from mltk.compare._optimality import dual_solutions


def dual_objectives(fitted, X, y, weights=1.0):
    """Each problem's ``obj``, as LIBSVM prints it."""
    solutions = dual_solutions(fitted, X, y, weights)
    return np.array([each.objective / each.margin**2 for each in solutions])
