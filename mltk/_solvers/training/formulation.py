"""Check a task, and state it as a batch of dual problems."""

import math
from dataclasses import replace
from decimal import ROUND_DOWN, Context

import numpy as np

from .. import dual
from ..arrays import Floats, Indices
from ..dual import ProblemBatch
from .task import Task
from .warm_start import WarmStart

LARGEST_C = 1e250  # nu-SVR's sums stay finite up to this
LARGEST_TARGET = 1e290  # this leaves room to subtract and sum the targets


def formulate(task: Task, init: WarmStart | None) -> ProblemBatch:
    """Check a task, and state its problems."""
    rows, starts = task.rows_by_class
    weights = task.row_weights[rows]
    if task.svm_type == "c_svc":
        batch = dual.c_classification(rows, starts, task.pairs, weights, task.C)
    elif task.svm_type == "nu_svc":
        _check_nu(task.nu, dual.class_totals(starts, weights))
        batch = dual.nu_classification(rows, starts, task.pairs, weights, task.nu)
    elif task.svm_type == "one_class":
        batch = dual.one_class(rows, weights, task.nu)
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


def _regression(task: Task, rows: Indices, weights: Floats) -> ProblemBatch:
    C = float(np.max(task.C))
    if not abs(task.y.astype(float)).max() < LARGEST_TARGET:
        raise ValueError("y contains NaN, infinity or values too large to add up. Rescale y.")
    y = task.y[rows].astype(float) - task.target_centre
    if task.svm_type == "epsilon_svr":
        return dual.epsilon_regression(rows, y, weights, C, task.epsilon)
    if math.isinf(C):
        raise ValueError("NuSVR needs a finite C, since its coefficients sum to a share of C.")
    return dual.nu_regression(rows, y, weights, min(C, LARGEST_C), task.nu)


def _check_nu(nu: float, totals: Floats) -> None:
    if nu > (largest := dual.largest_feasible_nu(totals)):
        # Rounded down, so that the number in the message is itself feasible.
        shown = float(Context(prec=6, rounding=ROUND_DOWN).create_decimal(largest))
        raise ValueError(
            f"The specified nu is infeasible: for classes of these sizes and weights, it can "
            f"be at most {shown}. Got {nu}."
        )
