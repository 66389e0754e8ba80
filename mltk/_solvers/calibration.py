"""Platt scaling: fit each class pair's sigmoid to cross-validated decision values."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from .arrays import Floats, Indices
from .dual.problem import Outcome, Progress
from .folds import Fold, cross_validate
from .kernels.functions import Gram
from .parallel.pool import CancelToken, Worker
from .parallel.threads import run_jobs, useful_threads
from .report import Report
from .task import Options, Task, WarmStart
from .training import Fit

N_FOLDS = 5
MAX_NEWTON_STEPS = 100
FLAT_SLOPE = 1e-9
SHORTEST_STEP = 1e-10


def calibrate(
    gram: Gram,
    task: Task,
    fit: Fit,
    options: Options,
    rng: np.random.RandomState,
    *,
    progress: Progress | None = None,
    cancel: CancelToken | None = None,
) -> Fit:
    """The classifier's fit, with sigmoids. `rng` draws the folds."""
    fold_of = np.full(len(task.y), -1)
    for rows in task.members:  # every class is spread evenly, and with it every pair
        fold_of[rng.permutation(rows)] = np.arange(len(rows)) % N_FOLDS
    # A fold of nu-SVC is the C-SVC that has the same boundary, since nu may be infeasible on it.
    has_boundary = fit.report.outcome != Outcome.COLLAPSED
    c_task = replace(task, svm_type="c_svc", C=np.where(has_boundary, fit.report.C, 0))
    init = WarmStart(fit.state.support, fit.state.coef, is_support_known=True)
    values = np.zeros((task.n_classes - 1, len(task.y)))
    folds = []
    for fold in range(N_FOLDS):
        held_out = np.flatnonzero(fold_of == fold)
        evaluate = partial(_fill_values, values, task, held_out, options, cancel)
        folds.append(Fold(gram, c_task, evaluate, held_out, init))
    [reports] = cross_validate(folds, options, progress=progress, cancel=cancel)
    sigmoids = np.zeros((2, len(task.pairs)))
    for index, (first, second) in enumerate(task.pairs):
        positive, negative = task.members[first], task.members[second]
        if len(rows := np.concatenate([positive, negative])):
            own = np.concatenate([values[second - 1, positive], values[first, negative]])
            sigmoids[:, index] = fit_sigmoid(own, task.y[rows] == first, task.weights[rows])
    return replace(
        fit,
        bare_model=replace(fit.bare_model, sigmoids=sigmoids),
        report=replace(fit.report, folds=tuple(reports)),
    )


def _fill_values(
    values: Floats,
    task: Task,
    held_out: Indices,
    options: Options,
    cancel: CancelToken | None,
    fit: Fit,
) -> Report:
    """Write each held-out row's decision values against the other classes, laid out like `coef`."""
    gram, model = fit.gram, fit.bare_model
    rows, groups = [held_out[task.y[held_out] == c] for c in range(task.n_classes)], model.runs

    def fill(index: int, worker: Worker) -> None:
        first, second = task.pairs[index]
        beta = np.r_[model.coef[second - 1, groups[first]], model.coef[first, groups[second]]]
        sources = np.r_[model.support[groups[first]], model.support[groups[second]]][beta != 0]
        targets = np.concatenate([rows[first], rows[second]])
        sums = gram.centred.matmul(worker, targets, sources, beta[None, beta != 0])[:, 0]
        against = np.where(task.y[targets] == first, second - 1, first)
        values[against, targets] = sums + fit.centred_intercept[index]

    work = len(held_out) * len(model.support) * gram.entry_work
    run_jobs(fill, range(len(task.pairs)), useful_threads(options.n_threads, work), cancel=cancel)
    return fit.report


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
