"""Class pairs under another order of the classes, such as that of a LIBSVM model file."""

import numpy as np

from .._solvers.arrays import Floats, Indices


def pairs_in_order(order: Indices, n_classes: int) -> tuple[Indices, Floats]:
    """The numbers of the pairs among these classes, and -1 for each that is turned round."""
    first, second = (order[places] for places in np.triu_indices(len(order), 1))
    low, high = np.minimum(first, second), np.maximum(first, second)
    pairs = low * (2 * n_classes - low - 1) // 2 + high - low - 1
    return pairs, np.where(first < second, 1.0, -1.0)
