"""Platt scaling: fit each class pair's sigmoid to cross-validated decision values."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from .arrays import Indices
from .dual.problem import Outcome, Progress
from .folds import Fold, cross_validate
from .kernels.functions import Gram
from .parallel.pool import CancelToken, Worker
from .parallel.threads import run_jobs, useful_threads
from .platt import PairValues
from .report import Report
from .task import Options, Task, WarmStart
from .training import Fit

N_FOLDS = 5
SIGMOID_WORK = 2000  # fitting a sigmoid, per value, in multiply-adds of a tile
RUNS_PER_THREAD = 8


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
    rows, class_folds = _draw_folds(task, rng)
    starts = class_folds.searchsorted(np.arange(task.n_classes * N_FOLDS + 1))
    values = PairValues(rows, starts, task.weights[rows], task.pairs, N_FOLDS)

    def for_all_pairs(function: Callable[[Indices, Worker], None], work: float) -> None:
        n_threads, pairs = useful_threads(options.n_threads, work), np.arange(len(task.pairs))
        n_runs = 1 if n_threads == 1 else min(len(pairs), RUNS_PER_THREAD * n_threads)
        run_jobs(function, [pairs[k::n_runs].copy() for k in range(n_runs)], n_threads, cancel)

    def evaluate(fold: int, fit: Fit) -> Report:
        work = len(rows) / N_FOLDS * len(fit.bare_model.support) * gram.entry_work
        for_all_pairs(partial(values.evaluate, fold, fit), work)
        return fit.report

    if task.svm_type == "nu_svc":
        task = _as_c_svc(task, fit.report)
    init = WarmStart(fit.state.support, fit.state.coef, is_support_known=True)
    folds = [
        Fold(gram, task, partial(evaluate, fold), rows[class_folds % N_FOLDS == fold], init)
        for fold in range(N_FOLDS)
    ]
    [reports] = cross_validate(folds, options, progress=progress, cancel=cancel)
    for_all_pairs(values.fit_sigmoids, SIGMOID_WORK * len(rows) * (task.n_classes - 1))
    return replace(
        fit,
        bare_model=replace(fit.bare_model, sigmoids=np.asarray(values.sigmoids)),
        report=replace(fit.report, folds=tuple(reports)),
    )


def _as_c_svc(task: Task, report: Report) -> Task:
    """The C-SVC with the boundaries of a fitted nu-SVC, whose nu may be infeasible on a fold."""
    violation_in_margins = report.violation * report.C
    is_arbitrary = (report.outcome == Outcome.UNRESOLVED) & (violation_in_margins > 1)
    has_boundary = (report.outcome != Outcome.COLLAPSED) & ~is_arbitrary
    return replace(task, svm_type="c_svc", C=np.where(has_boundary, report.C, 0))


def _draw_folds(task: Task, rng: np.random.RandomState) -> tuple[Indices, Indices]:
    """The rows with weight, sorted by class * N_FOLDS + fold, and that number for each.

    Every class is dealt from the first fold on. With `stratified_folds`, which goes on where the
    last class ended, a pair's folds would depend on the sizes of other classes.
    """
    rows, starts = task.rows_by_class
    class_folds = task.y * N_FOLDS
    for members in np.split(rows, starts[1:-1]):
        class_folds[rng.permutation(members)] += np.arange(len(members)) % N_FOLDS
    rows = rows[class_folds[rows].astype(np.uint16).argsort(kind="stable")]
    return rows, class_folds[rows]
