"""Platt scaling: fit each class pair's sigmoid to cross-validated decision values."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from .. import costs
from ..arrays import Indices
from ..dual import Outcome
from ..parallel import Worker, run_jobs, useful_threads
from .assembly import Fit
from .platt import PairValues
from .report import Report
from .task import Task
from .warm_start import WarmStart

N_FOLDS = 5
RUNS_PER_THREAD = 8


def calibrate(
    fit: Fit,
    task: Task,
    rng: np.random.RandomState,
    train_folds: Callable[[Task, Sequence[Indices], WarmStart], Iterator[Fit]],
    most_threads: int | None,
) -> Fit:
    """The classifier's fit, with sigmoids. `rng` draws the folds that `train_folds` leaves out."""
    rows, class_folds = _draw_folds(task, rng)
    starts = class_folds.searchsorted(np.arange(task.n_classes * N_FOLDS + 1))
    values = PairValues(rows, starts, task.weights[rows], task.pairs, N_FOLDS)

    def for_all_pairs(function: Callable[[Indices, Worker], None], work: float) -> None:
        n_threads, pairs = useful_threads(most_threads, work), np.arange(len(task.pairs))
        n_runs = 1 if n_threads == 1 else min(len(pairs), RUNS_PER_THREAD * n_threads)
        run_jobs(function, [pairs[k::n_runs].copy() for k in range(n_runs)], n_threads)

    if task.svm_type == "nu_svc":
        task = _as_c_svc(task, fit.report)
    init = WarmStart(fit.state.support, fit.state.coef, is_support_known=True)
    held_out = [rows[class_folds % N_FOLDS == fold] for fold in range(N_FOLDS)]
    reports = []
    for fold, other in enumerate(train_folds(task, held_out, init)):
        n_entries = len(held_out[fold]) * len(other.bare_model.support)
        for_all_pairs(
            partial(values.evaluate, fold, other), n_entries * fit.gram.centred.entry_work
        )
        reports.append(other.report)
    for_all_pairs(values.fit_sigmoids, costs.SIGMOID_VALUE * len(rows) * (task.n_classes - 1))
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

    Every class is dealt from the first fold on. If the dealing went on where the last class
    ended, a pair's folds would depend on the sizes of other classes.
    """
    rows, starts = task.rows_by_class
    class_folds = task.y * N_FOLDS
    for members in np.split(rows, starts[1:-1]):
        class_folds[rng.permutation(members)] += np.arange(len(members)) % N_FOLDS
    rows = rows[class_folds[rows].astype(np.uint16).argsort(kind="stable")]
    return rows, class_folds[rows]
