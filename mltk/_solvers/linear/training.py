"""Choose a method for each of a task's problems, and run it until it is certified."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from .. import costs
from ..arrays import Floats, Indices, Matrix
from ..parallel import ThreadPool, Worker, run_jobs, useful_threads
from ..reporting import Failure, ProgressMeter
from ..rows import features_in_use, renumbered
from .convergence import Solution, converge
from .design import ColumnGram, Design, dot, transposed
from .l1 import l1_steps
from .l2 import JointProblem, joint_steps, l2_steps
from .problem import LinearProblem, PrimalDual
from .systems import is_narrow
from .task import LinearOptions, LinearTask


@dataclass(frozen=True)
class LinearFit:
    """A row of weights per output, the constant feature's last, and how each problem ended."""

    weights: Floats
    duals: list[Floats | None]
    gaps: Floats
    n_iter: Indices
    options: LinearOptions

    @property
    def failure(self) -> Failure | None:
        """The worst of the problems that ended without a certificate, if there is one."""
        n_failed, worst = np.count_nonzero(self.gaps > self.options.tol), self.gaps.argmax()
        if not n_failed:
            return None
        cause = "rounding in float64 is larger than tol. Rescale the features, lower C or raise tol"
        if self.n_iter[worst] >= self.options.max_iter:
            cause = "it reached max_iter. Raise max_iter, scale the features or lower C"
        reached = f"at a relative duality gap of {self.gaps[worst]:.3g} (tol={self.options.tol:g})"
        return Failure.among(int(n_failed), len(self.gaps), reached, cause)


class LinearStart(NamedTuple):
    """The `weights` and `duals` of an earlier fit. Any finite ones lead to the same optimum."""

    weights: Floats
    duals: list[Floats | None]


class LinearTrainer:
    """Trains one task at any number of values of C, and keeps what they can share."""

    def __init__(self, X: Matrix, task: LinearTask, options: LinearOptions) -> None:
        self.task, self.options, self.n_columns = task, options, X.shape[1] + 1
        self.kept: Indices | slice = slice(None)  # the weights that need not be zero
        if sp.issparse(X) and X.nnz < X.shape[1]:  # hashing leaves most columns empty
            used = features_in_use(X)
            X, self.kept = renumbered(X, used), np.append(used, X.shape[1])
        self.design = design = Design(X, task.bias, Worker(ThreadPool(1), 0))
        self.trace = dot(np.ascontiguousarray(task.weights), design.row_norms())
        work = costs.LINEAR_FIT * task.n_outputs * design.n_stored
        self.n_threads = useful_threads(options.n_threads, work)
        self.columns = transposed(design) if task.is_l1 and not is_narrow(design) else None

    def train(
        self, C: float, init: LinearStart | None = None, progress: ProgressMeter | None = None
    ) -> LinearFit:
        """Solve each of the task's problems. A start of another shape is ignored."""
        task, design, shared = self.task, self.design, None
        if init and init.weights.shape != (task.n_outputs, self.n_columns):
            init = None
        init = init and LinearStart(np.ascontiguousarray(init.weights[:, self.kept]), init.duals)
        if progress is not None:
            progress.expect(task.n_problems)
        # At zero every row is curved in every problem, so they can share their first Gram matrix.
        if task.n_problems > 1 and not init and is_narrow(design):
            [shared] = run_jobs(self._first_gram, [C], self.n_threads)

        def solve(index: int, worker: Worker) -> Solution:
            with np.errstate(all="ignore"):  # `converge` deals with overflow
                problem = task.problem(design.using(worker), index, C, self.trace)
                for w, duals in starts(task, design, init, index):
                    iterates = self._iterates(problem, w, duals, shared)
                    with suppress(OverflowError):
                        return converge(iterates, problem.certify, self.options, progress)
            raise ValueError("The objective overflows float64. Rescale X and y, or lower C.")

        solutions = run_jobs(solve, range(task.n_problems), self.n_threads)
        weights, duals, gaps, n_iter = zip(*solutions, strict=True)
        W = np.zeros((task.n_outputs, self.n_columns))
        W[:, self.kept] = np.reshape(weights, (task.n_outputs, -1))
        return LinearFit(W, list(duals), np.array(gaps), np.array(n_iter), self.options)

    def _first_gram(self, C: float, worker: Worker) -> ColumnGram:
        gram = ColumnGram(self.design.using(worker))
        with np.errstate(all="ignore"):
            gram.update(C * self.task.weights)
        return gram

    def _iterates(
        self,
        problem: LinearProblem | JointProblem,
        w: Floats,
        duals: Floats | None,
        shared: ColumnGram | None,
    ) -> Iterator[PrimalDual]:
        tol = self.options.tol
        if isinstance(problem, JointProblem):
            return joint_steps(problem, w, duals, tol)
        if problem.is_l1:
            columns = self.columns and self.columns.using(problem.design.worker)
            return l1_steps(problem, w, tol, shared, columns)
        return l2_steps(problem, w, duals, tol, shared)


def starts(
    task: LinearTask, design: Design, init: LinearStart | None, index: int
) -> Iterator[tuple[Floats, Floats | None]]:
    """A problem's warm start, and zero in case that overflows."""
    outputs = (task.n_outputs,) if task.is_joint else ()
    if init:
        duals = init.duals[index] if len(init.duals) == task.n_problems else None
        w = init.weights.ravel() if task.is_joint else init.weights[index]
        is_usable = duals is not None and duals.shape == (design.n_rows, *outputs)
        yield w, duals if is_usable else None
    yield np.zeros((*outputs, design.n_columns)).ravel(), None
