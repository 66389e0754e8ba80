"""From decision values to class probabilities: Platt's sigmoids and pairwise coupling."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from .._solvers.arrays import Floats

LEAST_PROBABILITY = 1e-7  # of a pair's class, as in LIBSVM
MAX_NEWTON_STEPS = 100
FLAT_SLOPE = 1e-9
SHORTEST_STEP = 1e-10


def fit_sigmoid(
    values: Floats, is_positive: NDArray[np.bool_], weights: Floats
) -> tuple[float, float]:
    """A and B of P(positive) = 1 / (1 + exp(A * value + B)), by Platt's smoothed likelihood.

    A is never positive: the probability must not rank against the decision value.
    """
    n_positive, n_negative = weights[is_positive].sum(), weights[~is_positive].sum()
    targets = np.where(is_positive, (n_positive + 1) / (n_positive + 2), 1 / (n_negative + 2))
    shares = weights / weights.sum()
    prior = float(np.log((shares * (1 - targets)).sum() / (shares * targets).sum()))
    centre = (shares * values).sum()
    spread = (shares * abs(values - centre)).sum()
    # The loss is convex, so the best A is negative exactly if the loss falls that way from A = 0.
    if not (np.ptp(values) > 0 and (shares * (values - centre) * targets).sum() > 0):
        return 0.0, prior
    slope, offset = _minimise_loss((values - centre) / spread, targets, shares, prior)
    slope = min(0.0, slope / spread)
    return float(slope), float(offset - slope * centre)


def _minimise_loss(x: Floats, targets: Floats, shares: Floats, prior: float) -> Floats:
    """Newton's method with backtracking (Lin, Lin and Weng, 2007)."""

    def loss_at(point: Floats) -> float:
        z = point[0] * x + point[1]
        softplus = np.maximum(z, 0) + np.log1p(np.exp(-abs(z)))
        return float((shares * (softplus - (1 - targets) * z)).sum())

    point = np.array([0.0, prior])
    loss = loss_at(point)
    for _ in range(MAX_NEWTON_STEPS):
        p = expit(-(point[0] * x + point[1]))
        errors, curvatures = shares * (targets - p), shares * p * (1 - p)
        gradient = np.array([(errors * x).sum(), errors.sum()])
        aa, ab, bb = (curvatures * x * x).sum() + 1e-12, (curvatures * x).sum(), curvatures.sum()
        direction = np.array([[-bb, ab], [ab, -aa]]) @ gradient / (aa * (bb + 1e-12) - ab * ab)
        descent, length = gradient @ direction, 1.0
        if -descent < FLAT_SLOPE:
            return np.asarray(point + direction)
        while not (trial := loss_at(point + length * direction)) < loss + 1e-4 * length * descent:
            length /= 2
            if length < SHORTEST_STEP:
                return point
        point, loss = point + length * direction, trial
    return point


def class_probabilities(values: Floats, A: Floats, B: Floats, n_classes: int) -> Floats:
    """The (n_rows, n_classes) probabilities for these (n_pairs, n_rows) decision values."""
    first_wins = expit(-(A[:, None] * values + B[:, None]))
    first_wins = first_wins.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
    if n_classes == 2:
        return np.stack([first_wins[0], 1 - first_wins[0]], axis=1)
    first, second = np.triu_indices(n_classes, 1)
    beats = np.zeros((n_classes, n_classes, values.shape[1]))
    beats[first, second], beats[second, first] = first_wins, 1 - first_wins
    return _couple(beats).T


def _couple(beats: Floats) -> Floats:
    """Minimise p'Qp with sum(p) = 1, by the second method of Wu, Lin and Weng (2004).

    Each row stops where LIBSVM's iteration does, so that a model gives the same numbers in both.
    """
    n_classes, _, n_rows = beats.shape
    Q = -beats * beats.transpose(1, 0, 2)
    Q[np.diag_indices(n_classes)] = (beats**2).sum(axis=0)
    p = np.full((n_classes, n_rows), 1 / n_classes)
    for _ in range(max(100, n_classes)):
        Qp = np.einsum("ijr,jr->ir", Q, p)
        level = (p * Qp).sum(axis=0)
        is_moving = abs(Qp - level).max(axis=0) >= 0.005 / n_classes
        if not is_moving.any():
            break
        for c in range(n_classes):
            change = is_moving * (level - Qp[c]) / Q[c, c]
            p[c] += change
            level = (level + change * (change * Q[c, c] + 2 * Qp[c])) / (1 + change) ** 2
            Qp = (Qp + change * Q[c]) / (1 + change)
            p /= 1 + change
    return p
