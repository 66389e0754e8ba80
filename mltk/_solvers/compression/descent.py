"""Place the vectors by k-means, and move them by L-BFGS.

SciPy's L-BFGS has no preconditioner, and its line search fails on a loss that is solved inexactly.
"""

from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np
import scipy.sparse as sp

from ..arrays import Indices, Matrix
from ..rows import centre_of, subtract
from .objective import Imitation, Objective, Reals

MEMORY = 8
FIRST_STEP = 0.1  # in widths of the kernel
SHORTENING, SHORTEST = 0.3, 1e-3


def clusters(X: Matrix, count: int, rng: np.random.RandomState) -> Indices:
    """For each row, the nearest of `count` seeds that are drawn as in k-means++."""
    X = subtract(X, centre_of(X))
    norms, nearest = (X * X).sum(axis=1), np.zeros(X.shape[0], np.intp)
    distances, seed = np.full(len(norms), np.inf), 0
    for cluster in range(count):
        row = X[[seed]].toarray()[0] if sp.issparse(X) else X[seed]
        new = np.maximum(0, norms + norms[seed] - 2 * (X @ row))
        new[seed] = -1  # a seed stays in its cluster, even if it has copies
        nearest[new < distances], distances = cluster, np.minimum(distances, new)
        seed = int(np.argmax(distances / rng.exponential(size=len(norms))))
    return nearest


def descend(objective: Objective, best: Imitation) -> Iterator[Imitation]:
    """The best imitation after each evaluation, until no step improves it."""
    history: deque[tuple[Reals, Reals]] = deque(maxlen=MEMORY)
    length = 1.0
    while length > SHORTEST and np.vdot(best.gradient, best.gradient) > 1e-20:
        step = -length * _direction(best, history)
        trial = objective.at(best.vectors + step, best.values)
        if trial.loss < best.loss:
            if np.vdot(step, change := trial.gradient - best.gradient) > 0:
                history.append((step, change))
            best, length = trial, 1.0
        else:
            length *= SHORTENING
        yield best


def _direction(at: Imitation, history: Sequence[tuple[Reals, Reals]]) -> Reals:
    """The two-loop recursion, around a diagonal that lets vectors of little weight move further."""
    direction, shares = at.gradient.copy(), []
    for step, change in reversed(history):
        shares.append(np.vdot(step, direction) / np.vdot(step, change))
        direction -= shares[-1] * change
    diagonal = (at.curvature / at.curvature.mean() + 0.1)[:, None].astype(direction.dtype) ** -0.5
    direction *= diagonal
    if history:
        step, change = history[-1]
        direction *= np.vdot(step, change) / np.vdot(change, diagonal * change)
    else:
        direction *= FIRST_STEP * len(direction) ** 0.5 / np.linalg.norm(direction)
    for (step, change), share in zip(history, reversed(shares), strict=True):
        direction += (share - np.vdot(change, direction) / np.vdot(step, change)) * step
    return direction
