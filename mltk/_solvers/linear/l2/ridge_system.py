"""The Newton system of the L2 penalty, (I + stiffness * X' diag(curvatures) X) d = r.

Only the rows with a curvature take part. With few columns, their Gram matrix is kept up to date
and factorised. With few such rows, the Gram matrix of the rows is. Otherwise conjugate gradients
run, until they have cost as much as a factorisation would.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...arrays import Floats
from ...linalg import DenseCholesky
from .. import systems
from ..design import ColumnGram, row_products
from ..problem import LinearProblem
from ..systems import Operator, StepAccuracy, SystemRows

MOST_CG_STEPS = 1000
# Where long columns cancel, the gradient is mere rounding, and a step must not follow it. So the
# ridge of a stiff system grows by this share of its diagonal.
DAMPING = 1e-16
LEAST_FLOAT32_COLUMNS, MOST_FLOAT32_TRACE = 100, 5e6


class CurvedRows(NamedTuple):
    """The rows of one system with their curvatures, their two Gram matrices, and the costs."""

    rows: SystemRows
    curvatures: Floats
    row_gram: Operator  # takes a weight per column
    column_gram: Callable[[], Floats]
    cost_by_rows: float
    cost_by_columns: float
    cost_of_pass: float


class RidgeSystem:
    """Solves each system of one problem in the cheapest way, and remembers how hard they were."""

    expected_steps: float = systems.USUAL_CG_STEPS

    def curved_rows(self, curvatures: Floats) -> CurvedRows:
        """The rows that take part."""
        raise NotImplementedError

    def solve(
        self,
        curvatures: Floats,
        stiffness: float,
        right: Floats,
        accuracy: StepAccuracy,
        is_stiff: bool,
    ) -> Floats:
        """The Newton direction. A stiff system gets the care that its rounding needs."""
        curved = self.curved_rows(curvatures)
        rows, weights = curved.rows, stiffness * curved.curvatures
        if not len(weights):
            return right

        ridge, heavy = np.ones(len(right)), np.empty(0, np.intp)
        if is_stiff:
            norms = rows.column_norms(weights)
            ridge, heavy = (
                1 + DAMPING * norms,
                systems.heavy_columns(norms, len(weights), 1),
            )

        def multiply(direction: Floats) -> Floats:
            return ridge * direction + rows.normal_product(weights, direction)

        n_steps = min(curved.cost_by_rows, curved.cost_by_columns) / curved.cost_of_pass
        if n_steps > self.expected_steps:
            precondition = systems.preconditioner(rows, weights, ridge, heavy)
            most_steps = int(min(n_steps, MOST_CG_STEPS))
            direction, is_solved = systems.conjugate_gradients(
                multiply, precondition, right, accuracy, most_steps
            )
            if is_solved or n_steps == math.inf:
                return direction
            self.expected_steps = 2 * n_steps
        inverse: Operator
        if curved.cost_by_columns < curved.cost_by_rows:
            inverse = DenseCholesky(curved.column_gram(), stiffness, ridge, rows.worker).solve
        else:
            inverse = systems.inverse_by_rows(rows, curved.row_gram, weights, ridge, heavy)
        return systems.refined(multiply, inverse, right) if is_stiff else inverse(right)


class SingleSystem(RidgeSystem):
    """The system of one weight vector. It keeps the Gram matrices that later steps can use."""

    def __init__(self, problem: LinearProblem, shared: ColumnGram | None) -> None:
        self.design = design = problem.design
        # Rounding that stays below the ridge only bends a step, so float32 may serve.
        is_large = design.is_dense and design.n_columns >= LEAST_FLOAT32_COLUMNS
        self.precise = not (problem.is_squared and is_large and problem.trace < MOST_FLOAT32_TRACE)
        self.gram = ColumnGram(design, shared, self.precise) if shared else None
        self.is_narrow, self.all_rows = systems.is_narrow(design), None
        if not self.is_narrow and systems.is_short(design):
            self.all_rows = row_products(design, np.ones(design.n_columns))

    def curved_rows(self, curvatures: Floats) -> CurvedRows:
        """The rows that take part."""

        def column_gram() -> Floats:
            self.gram = self.gram or ColumnGram(self.design, None, self.precise)
            return self.gram.update(curvatures)

        def row_gram(weights: Floats) -> Floats:
            if self.all_rows is not None and (weights == 1).all():
                return systems.submatrix(self.all_rows, curved)
            return row_products(rows, weights)

        if self.is_narrow:
            return CurvedRows(self.design, curvatures, row_gram, column_gram, math.inf, 0, 1)
        curved = np.flatnonzero(curvatures != 0)
        rows = self.design.take(curved)
        by_rows = systems.cost_by_rows(rows) if self.all_rows is None else 0
        costs = by_rows, systems.cost_by_columns(rows), systems.cost_of_pass(rows)
        return CurvedRows(rows, curvatures[curved], row_gram, column_gram, *costs)
