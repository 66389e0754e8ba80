"""Each kind of SVM as a `Problem`."""

import numpy as np

from .problem import Floats, Indices, Problem


def c_classification(positive: Indices, negative: Indices, cost: Floats) -> Problem:
    """C-SVC between two sets of rows, with b = y * alpha. `cost` is C for every row of the data.

    The decision function is K @ b + thresholds[0].
    """
    rows = np.concatenate([positive, negative])
    signs = np.repeat([1.0, -1.0], [len(positive), len(negative)])
    reach = signs * cost[rows]
    return Problem(rows, linear=signs, lower=np.minimum(reach, 0), upper=np.maximum(reach, 0))
