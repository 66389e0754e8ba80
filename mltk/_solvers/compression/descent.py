"""Place the vectors by k-means, and move them by L-BFGS.

SciPy's L-BFGS has no preconditioner, and its line search fails on a loss that is solved inexactly.
"""

from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np
import scipy.sparse as sp

from ..arrays import Floats, Matrix
from ..rows import centre_of, subtract
from .objective import Imitation, Objective
from .pairs import Reals

SEED_TRIALS, LLOYD_STEPS, BATCH_ROWS = 6, 6, 2048
MEMORY = 8
FIRST_STEP = 0.1  # in widths of the kernel
SHORTENING, SHORTEST = 0.3, 1e-3


def centroids(X: Matrix, count: int, rng: np.random.RandomState) -> Matrix:
    """The means of so many clusters, by greedy k-means++ and a few of Lloyd's iterations."""
    centred, n_rows = subtract(X, centre_of(X)), X.shape[0]
    norms = (centred * centred).sum(axis=1)
    seeds, distances = list[int](), np.full(n_rows, 4 * norms.max())
    for _ in range(count):
        keys = distances / rng.exponential(size=n_rows)  # the largest keys are draws by distance
        keys[seeds] = -np.inf
        trials = keys.argpartition(-(n_trials := min(SEED_TRIALS, n_rows - len(seeds))))[-n_trials:]
        after = np.minimum(distances, norms + _distances_less_norms(centred[trials], centred))
        seeds.append(trials[best := after.sum(axis=1).argmin()])
        distances = after[best]
    centres, starts = centred[seeds], range(0, n_rows, BATCH_ROWS)
    for _ in range(LLOYD_STEPS):
        parts = (_distances_less_norms(centres, centred[k : k + BATCH_ROWS]) for k in starts)
        nearest = np.concatenate([part.argmin(axis=0) for part in parts])
        nearest[seeds] = range(count)  # so that no cluster is empty
        means = sp.csr_array((1 / np.bincount(nearest)[nearest], (nearest, np.arange(n_rows))))
        centres = means @ centred
    return means @ X


def _distances_less_norms(centres: Matrix, X: Matrix) -> Floats:
    """The squared distances from each centre to each row, without the row's squared norm."""
    products = (X @ centres.T).T
    products = products.toarray() if sp.issparse(products) else products
    return np.asarray((centres * centres).sum(axis=1)[:, None] - 2 * products)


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
