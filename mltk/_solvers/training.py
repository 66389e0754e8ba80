"""Train tasks: formulate their dual problems, solve those in one batch, and assemble the models."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import ROUND_DOWN, Context
from functools import cached_property
from typing import TypeAlias

import numpy as np

from .arrays import Floats, Indices
from .dual import formulations
from .dual.problem import Batch, Outcome, Progress, Settings, Solutions
from .kernels.functions import Gram
from .model import Model, Origin, rounding_in_plain_form, weight_vectors
from .parallel.pool import CancelToken
from .prediction import with_vectors
from .report import Report
from .task import Options, Task, WarmStart

Job: TypeAlias = tuple[Gram, Task, WarmStart | None]

LARGEST_C = 1e250  # of nu-SVR, whose sums must stay finite
LARGEST_TARGET = 1e290  # leaves room to subtract and sum them
PREDICTION_ROUNDING = 1e-12  # of a one-class score, relative to the intercept
PLAIN_FORM_SHARE = 1e-3  # of the solver's accuracy; more rounding than this needs an `Origin`


@dataclass(frozen=True)
class Fit:
    """The result of training one task. `state` is the start for a related one."""

    gram: Gram
    bare_model: Model  # without `vectors`, which most folds never need
    centred_intercept: Floats  # for use with `gram.centred`
    report: Report
    state: WarmStart

    @cached_property
    def model(self) -> Model:
        """The whole model."""
        return with_vectors(self.bare_model, self.gram)


def train(
    gram: Gram,
    task: Task,
    options: Options,
    init: WarmStart | None = None,
    *,
    progress: Progress | None = None,
    cancel: CancelToken | None = None,
) -> Fit:
    """Train one task."""
    return train_batch([(gram, task, init)], options, progress=progress, cancel=cancel)[0]


def train_batch(
    jobs: Sequence[Job],
    options: Options,
    *,
    progress: Progress | None = None,
    cancel: CancelToken | None = None,
    saves_products: bool = False,
) -> list[Fit]:
    """Train several tasks, with all their problems sharing one pool of threads."""
    batches = [(gram, _formulate(task, init)) for gram, task, init in jobs]
    settings = Settings(
        options.tol,
        options.shrinking,
        options.max_steps,
        progress=progress,
        saves_product=saves_products,
    )
    solved = options.solve_all(batches, settings, options.cache_bytes, options.n_threads, cancel)
    return [
        _assemble(gram, task, batch, solutions, options.tol)
        for (gram, batch), (_, task, _), solutions in zip(batches, jobs, solved, strict=True)
    ]


def train_path(
    jobs: Sequence[Job],
    Cs: Sequence[float],
    options: Options,
    *,
    progress: Progress | None = None,
    cancel: CancelToken | None = None,
) -> Iterator[list[Fit]]:
    """Yield the jobs' fits for each of the rising `Cs`, each started from the one before.

    A fit that no larger C can change is yielded again, as the same object.
    """
    fits: dict[int, Fit] = {}
    may_resume = options.max_steps < 0  # under a step limit, a head start would change the result
    for place, C in enumerate(Cs):
        batch: dict[int, Job] = {}
        for index, (gram, task, init) in enumerate(jobs):
            if last := fits.get(index):
                is_certified = not last.report.outcome.any()
                is_unbounded = task.svm_type in ("c_svc", "epsilon_svr")
                if is_certified and is_unbounded and not last.report.n_bounded.any():
                    continue
                init = last.state if is_certified and may_resume else None
            batch[index] = gram, replace(task, C=C), init
        saves = may_resume and place + 1 < len(Cs)
        trained = train_batch(
            list(batch.values()), options, progress=progress, cancel=cancel, saves_products=saves
        )
        fits.update(zip(batch, trained, strict=True))
        yield [fits[index] for index in range(len(jobs))]


def _formulate(task: Task, init: WarmStart | None) -> Batch:
    """Check a task, and state its problems."""
    rows, starts = task.rows_by_class
    weights = task.row_weights[rows]
    if task.svm_type == "c_svc":
        batch = formulations.c_classification(rows, starts, task.pairs, weights, task.C)
    elif task.svm_type == "nu_svc":
        _check_nu(task.nu, formulations.class_totals(starts, weights))
        batch = formulations.nu_classification(rows, starts, task.pairs, weights, task.nu)
    elif task.svm_type == "one_class":
        batch = formulations.one_class(rows, weights, task.nu)
    else:
        batch = _regression(task, rows, weights)
    if init is None or len(init.coef) != len(batch.starts) - 2:
        return batch
    # Rows that were no support vectors read the last column, which is zero.
    columns = np.full(len(task.y), -1)
    is_row = (init.support >= 0) & (init.support < len(task.y))
    columns[init.support[is_row]] = is_row.nonzero()[0]
    padded = np.concatenate([init.coef, np.zeros((len(init.coef), 1))], axis=1)
    growth = float(batch.C[0]) / init.C if init.C else 1.0
    return replace(
        batch,
        guess=padded.take(columns[batch.rows], axis=1),
        growth=growth if 0 < growth < np.inf else 1.0,
        is_support_known=init.is_support_known,
        saved_products=init.products,
    )


def _regression(task: Task, rows: Indices, weights: Floats) -> Batch:
    C = float(np.max(task.C))
    if not abs(task.y.astype(float)).max() < LARGEST_TARGET:
        raise ValueError("y contains NaN, infinity or values too large to add up. Rescale y.")
    y = task.y[rows].astype(float) - _target_centre(task)
    if task.svm_type == "epsilon_svr":
        return formulations.epsilon_regression(rows, y, weights, C, task.epsilon)
    if math.isinf(C):
        raise ValueError("NuSVR needs a finite C, since its coefficients sum to a share of C.")
    return formulations.nu_regression(rows, y, weights, min(C, LARGEST_C), task.nu)


def _target_centre(task: Task) -> float:
    """A median target, which moves to the intercept. Left in y, it would round the gradients."""
    y = task.y[task.rows_by_class[0]].astype(float)
    return float(np.partition(y, len(y) // 2)[len(y) // 2])


def _check_nu(nu: float, totals: Floats) -> None:
    if nu > (largest := formulations.largest_feasible_nu(totals)):
        # Rounded down, so that the number in the message is itself feasible.
        shown = float(Context(prec=6, rounding=ROUND_DOWN).create_decimal(largest))
        raise ValueError(
            f"The specified nu is infeasible: for classes of these sizes and weights, it can "
            f"be at most {shown}. Got {nu}."
        )


def _assemble(gram: Gram, task: Task, batch: Batch, solutions: Solutions, tol: float) -> Fit:
    _refuse_unbounded(solutions, batch.C)
    C = formulations.to_unit_margin(batch, solutions) if task.svm_type == "nu_svc" else batch.C
    centred, shift, objective = solutions.intercept, solutions.shift, -solutions.objective
    if task.svm_type == "one_class":
        total = batch.sums[0, 0]
        shift, objective = shift + gram.constant * total, objective + gram.constant * total**2 / 2
        # Move the boundary just outside the rows that lie on it.
        slack = 0 if solutions.outcome[0] else solutions.boundary_slack
        centred += PREDICTION_ROUNDING * abs(centred) + slack
    elif task.classes is None:
        centred += _target_centre(task)
    support, class_sizes, coef = _gather(task, batch, solutions.beta)
    has_weight = None if task.classes is None else batch.starts[1:] > batch.starts[:-1]
    model = Model(
        task.svm_type,
        gram.function,
        support,
        None,
        class_sizes,
        coef,
        centred - shift,
        task.classes,
        has_weight=None if has_weight is None else has_weight[: task.n_classes],
    )
    if gram.centre is not None:
        model = _with_origin(model, gram, centred, solutions.accuracy.min())
    counts = solutions.table[-3:].astype(np.intp)
    epsilon = np.maximum(0, solutions.first_threshold - solutions.second_threshold) / 2
    violation, accuracy = solutions.violation.copy(), solutions.accuracy.copy()
    report = Report(
        tol, objective, violation, accuracy, counts[0], counts[1], counts[2], C, epsilon
    )
    state = WarmStart(support, coef, float(batch.C[0]), products=solutions.products)
    return Fit(gram, model, centred, report, state)


def _gather(task: Task, batch: Batch, beta: Floats) -> tuple[Indices, Indices, Floats]:
    """A model's `support`, `class_sizes` and `coef`."""
    rows = batch.rows
    if task.svm_type.endswith("svr"):  # the two variables of a row add up
        rows, beta = rows[::2].copy(), beta[:, ::2] + beta[:, 1::2]
    used = np.flatnonzero(beta.any(axis=0))
    if len(used) < len(rows):
        rows, beta = rows[used], beta.take(used, axis=1)
    if task.classes is None:
        return rows, np.array([len(rows)]), beta
    return rows, np.bincount(task.y[rows], minlength=task.n_classes), beta


def _with_origin(model: Model, gram: Gram, values: Floats, accuracy: float) -> Model:
    """Keep the centre that a linear model was solved around, if dropping it would cost accuracy."""
    if rounding_in_plain_form(model, gram.X) <= PLAIN_FORM_SHARE * accuracy:
        return model
    model = replace(model, origin=(origin := Origin(gram.centre, values)))
    # The intercept must suit the weights as they are rounded, since the centre magnifies that.
    at_centre = weight_vectors(with_vectors(model, gram)) @ origin.point.T
    return replace(model, intercept=values - at_centre.sum(axis=1))


def _refuse_unbounded(solutions: Solutions, C: Floats) -> None:
    """Raise if a solution is infinite, or was diverging when the solver stopped."""
    is_finite = np.isfinite(solutions.table[:4]).all()
    if math.isinf(C.max()):
        has_ended = np.isin(solutions.outcome, (Outcome.CERTIFIED, Outcome.STEP_LIMIT)).all()
        if not (is_finite and has_ended) or solutions.n_bounded[np.isinf(C)].any():
            raise ValueError(
                "C=inf allows no training error, but the data is not separable, or cannot be "
                "fitted exactly, with this kernel in float64. Use a finite C."
            )
    if not is_finite:
        raise ValueError("The solution is too large to stay finite. Rescale X, or lower C.")
