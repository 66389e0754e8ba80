"""Train tasks: formulate their dual problems, solve those in one batch, and assemble the models."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import ROUND_DOWN, Context
from functools import cached_property, partial
from typing import TypeAlias

import numpy as np

from .arrays import Floats, Indices
from .dual import formulations
from .dual.problem import Outcome, Problem, Progress, Settings, Solution
from .dual.solve import solve_all
from .dual.starts import warm_started
from .kernels.functions import Gram
from .model import Model, Origin, rounding_in_plain_form, weight_vectors
from .parallel.pool import CancelToken
from .prediction import with_vectors
from .report import Report
from .task import Options, Task, WarmStart

Job: TypeAlias = tuple[Gram, Task, WarmStart | None]

LARGEST_COST = 1e270  # stands in for an infinite C, and leaves room to add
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
    formulators = [_Formulator(task, init) for _, task, init in jobs]
    problems = [
        (gram, partial(formulator.problem, index), size)
        for (gram, _, _), formulator in zip(jobs, formulators, strict=True)
        for index, size in enumerate(formulator.sizes)
    ]
    settings = Settings(
        options.tol,
        options.shrinking,
        options.max_steps,
        progress=progress,
        saves_product=saves_products,
    )
    solutions = iter(solve_all(problems, settings, options.cache_bytes, options.n_threads, cancel))
    return [
        _assemble(gram, task, [next(solutions) for _ in task.pairs], each.y_centre, options.tol)
        for (gram, task, _), each in zip(jobs, formulators, strict=True)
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


class _Formulator:
    """Checks a task, and builds each of its problems on demand."""

    def __init__(self, task: Task, init: WarmStart | None) -> None:
        self.task, self.y, self.y_centre = task, task.y, 0.0
        self.C = np.broadcast_to(task.C, len(task.pairs))
        counts = [len(rows) for rows in task.members]
        if task.classes is not None:
            self.sizes = [counts[first] + counts[second] for first, second in task.pairs]
        else:
            self.sizes = [counts[0] * (1 if task.svm_type == "one_class" else 2)]
        if task.svm_type == "nu_svc":
            _check_nu(task)
        elif task.svm_type == "nu_svr" and math.isinf(self.C[0]):
            raise ValueError("NuSVR needs a finite C, since its coefficients sum to a share of C.")
        if task.svm_type.endswith("svr"):
            y = task.y.astype(float)
            if not abs(y).max() < LARGEST_TARGET:
                raise ValueError(
                    "y contains NaN, infinity or values too large to add up. Rescale y."
                )
            # An offset in y belongs to the intercept. Left in y, it would round the gradients.
            self.y_centre = float(np.partition(y[task.members[0]], counts[0] // 2)[counts[0] // 2])
            self.y = y - self.y_centre
        self.init = init if init and len(init.coef) == max(1, task.n_classes - 1) else None
        if self.init:
            self.guess = np.zeros((len(self.init.coef), len(task.y)))
            is_row = (self.init.support >= 0) & (self.init.support < len(task.y))
            self.guess[:, self.init.support[is_row]] = self.init.coef[:, is_row]

    def problem(self, index: int) -> Problem:
        """The problem of this pair, or the only one."""
        (first, second), C = self.task.pairs[index], float(self.C[index])
        problem = self._cold_problem(first, second, C)
        if not self.init:
            return problem
        guess = self.guess[np.where(problem.upper > 0, second - 1, first), problem.rows]
        growth = C / (self.init.C or C or 1)
        problem = replace(
            problem,
            is_support_known=self.init.is_support_known,
            saved_product=self.init.products.get(index),
        )
        return warm_started(problem, guess, growth if 0 < growth < np.inf else 1.0)

    def _cold_problem(self, first: int, second: int, C: float) -> Problem:
        task, rows, weights = self.task, self.task.members[first], self.task.row_weights
        with np.errstate(over="ignore", invalid="ignore"):
            cost = np.minimum(C * weights, LARGEST_COST)
        if task.svm_type == "one_class":
            return formulations.one_class(rows, weights, task.nu)
        if task.svm_type == "epsilon_svr":
            return formulations.epsilon_regression(rows, self.y, cost, task.epsilon)
        if task.svm_type == "nu_svr":
            return formulations.nu_regression(rows, self.y, cost, task.nu)
        negative = task.members[second] if task.n_classes > 1 else rows[:0]
        if task.svm_type == "nu_svc" and len(rows) and len(negative):
            return formulations.nu_classification(rows, negative, weights, task.nu)
        return formulations.c_classification(rows, negative, cost)


def _check_nu(task: Task) -> None:
    totals = np.array([task.row_weights[rows].sum() for rows in task.members if len(rows)])
    if task.nu > (largest := formulations.largest_feasible_nu(totals)):
        # Rounded down, so that the number in the message is itself feasible.
        shown = float(Context(prec=6, rounding=ROUND_DOWN).create_decimal(largest))
        raise ValueError(
            f"The specified nu is infeasible: for classes of these sizes and weights, it can "
            f"be at most {shown}. Got {task.nu}."
        )


def _assemble(
    gram: Gram, task: Task, solutions: list[Solution], y_centre: float, tol: float
) -> Fit:
    C = np.full(len(solutions), task.C, dtype=float)
    _refuse_unbounded(solutions, C)
    epsilon = np.array([max(0, s.thresholds[0] - s.thresholds[-1]) / 2 for s in solutions])
    if task.svm_type == "nu_svc":
        scaled = [formulations.with_unit_margin(each) for each in solutions]
        solutions, C = [each for each, _ in scaled], np.array([each for _, each in scaled])
    fields = ("objective", "violation", "accuracy", "n_steps", "n_bounded", "outcome")
    objective, *others = (np.array([getattr(s, name) for s in solutions]) for name in fields)
    violation, accuracy, n_steps, n_bounded, outcome = others
    report = Report(tol, -objective, violation, accuracy, n_steps, n_bounded, outcome, C, epsilon)
    centred = np.array([each.intercept for each in solutions]) + y_centre
    shift = np.array([each.shift for each in solutions])
    if task.svm_type == "one_class":  # moves the boundary just outside the rows that lie on it
        centred += PREDICTION_ROUNDING * abs(centred) + (0 if outcome[0] else solutions[0].headroom)
    support, class_sizes, coef = _gather(task, solutions)
    has_weight = None if task.classes is None else np.array([len(r) > 0 for r in task.members])
    model = Model(
        task.svm_type,
        gram.function,
        support,
        None,
        class_sizes,
        coef,
        centred - shift,
        task.classes,
        has_weight=has_weight,
    )
    if gram.centre is not None:
        model = _with_origin(model, gram, centred, accuracy.min())
    products = {index: each.product for index, each in enumerate(solutions) if each.product}
    state = WarmStart(support, coef, float(np.max(task.C)), products=products)
    return Fit(gram, model, centred, report, state)


def _gather(task: Task, solutions: Sequence[Solution]) -> tuple[Indices, Indices, Floats]:
    """A model's `support`, `class_sizes` and `coef`."""
    if task.classes is None:  # the two variables of a regression row add up
        coef = np.bincount(solutions[0].rows, solutions[0].beta).astype(float)
        support = np.flatnonzero(coef)
        return support, np.array([len(support)]), coef[None, support]
    support = np.unique(np.concatenate([each.rows for each in solutions]))
    support = support[np.argsort(task.y[support], kind="stable")]
    column = np.zeros(len(task.y), dtype=np.intp)
    column[support] = np.arange(len(support))
    coef = np.zeros((max(1, task.n_classes - 1), len(support)))
    for (first, second), each in zip(task.pairs, solutions, strict=True):
        coef[np.where(each.beta > 0, second - 1, first), column[each.rows]] = each.beta
    return support, np.bincount(task.y[support], minlength=task.n_classes), coef


def _with_origin(model: Model, gram: Gram, values: Floats, accuracy: float) -> Model:
    """Keep the centre that a linear model was solved around, if dropping it would cost accuracy."""
    if rounding_in_plain_form(with_vectors(model, gram)) <= PLAIN_FORM_SHARE * accuracy:
        return model
    model = replace(model, origin=(origin := Origin(gram.centre, values)))
    # The intercept must suit the weights as they are rounded, since the centre magnifies that.
    at_centre = weight_vectors(with_vectors(model, gram)) @ origin.point.T
    return replace(model, intercept=values - at_centre.sum(axis=1))


def _refuse_unbounded(solutions: Sequence[Solution], C: Floats) -> None:
    """Raise if a solution is infinite, or was diverging when the solver stopped."""
    for solution, is_infinite in zip(solutions, np.isinf(C), strict=True):
        is_finite = math.isfinite(solution.objective + solution.intercept + solution.shift)
        has_ended = solution.outcome in (Outcome.CERTIFIED, Outcome.STEP_LIMIT)
        if is_infinite and not (is_finite and has_ended and not solution.n_bounded):
            raise ValueError(
                "C=inf allows no training error, but the data is not separable, or cannot be "
                "fitted exactly, with this kernel in float64. Use a finite C."
            )
        if not is_finite:
            raise ValueError("The solution is too large to stay finite. Rescale X, or lower C.")
