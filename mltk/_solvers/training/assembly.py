"""Turn the solutions of a task's problems into a model and a report."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..arrays import Floats, Indices
from ..dual import Outcome, ProblemBatch, Solutions, to_unit_margin
from ..kernels import Gram
from ..models import Model, Origin, rounding_in_plain_form, weight_vectors
from .report import Report
from .task import Task
from .warm_start import WarmStart

PREDICTION_ROUNDING = 1e-12  # a one-class score errs by this share of the intercept
PLAIN_FORM_SHARE = 1e-3  # rounding beyond this share of the solver's accuracy needs an `Origin`


@dataclass(frozen=True)
class Fit:
    """The result of training one task. `state` is the start for a related one."""

    gram: Gram
    bare_model: Model  # it lacks `vectors`, which most folds never need
    centred_intercept: Floats  # this goes with `gram.centred`
    report: Report
    state: WarmStart

    @cached_property
    def model(self) -> Model:
        """The whole model."""
        return _with_vectors(self.bare_model, self.gram)


def assemble(gram: Gram, task: Task, batch: ProblemBatch, solutions: Solutions, tol: float) -> Fit:
    """The fit of a task whose batch has these solutions."""
    _refuse_unbounded(solutions, batch.C)
    C = to_unit_margin(batch, solutions) if task.svm_type == "nu_svc" else batch.C
    centred, shift, objective = solutions.intercept, solutions.shift, -solutions.objective
    if task.svm_type == "one_class":
        total = batch.sums[0, 0]
        shift, objective = shift + gram.constant * total, objective + gram.constant * total**2 / 2
        # Move the boundary just outside the rows that lie on it.
        slack = 0 if solutions.outcome[0] else solutions.boundary_slack
        centred += PREDICTION_ROUNDING * abs(centred) + slack
    elif task.classes is None:
        centred += task.target_centre
    support, class_sizes, coef = _gather(task, batch, solutions.beta)
    has_weight = None if task.classes is None else batch.starts[1:] > batch.starts[:-1]
    model = Model(
        task.svm_type,
        gram.plan.function,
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


def _gather(task: Task, batch: ProblemBatch, beta: Floats) -> tuple[Indices, Indices, Floats]:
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


def _with_vectors(model: Model, gram: Gram) -> Model:
    """The model, with copies of its support vectors from the training rows."""
    if model.function.name == "precomputed":
        return model
    return replace(model, vectors=model.function.take_rows(gram.X, model.support))


def _with_origin(model: Model, gram: Gram, values: Floats, accuracy: float) -> Model:
    """Keep the centre that a linear model was solved around, if dropping it would cost accuracy."""
    if rounding_in_plain_form(model, gram.X) <= PLAIN_FORM_SHARE * accuracy:
        return model
    model = replace(model, origin=(origin := Origin(gram.centre, values)))
    # The intercept must suit the weights as they are rounded, since the centre magnifies that.
    at_centre = weight_vectors(_with_vectors(model, gram)) @ origin.point.T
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
