"""Solve problems that share a kernel, within one budget of threads and memory."""

import math
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats, Indices
from ..kernels.functions import TrainingKernel
from ..parallel.pool import Worker
from ..parallel.threads import run_jobs, useful_threads
from .decomposition import Solver
from .problem import Problem, Settings, Solution

ENTRY_BYTES = 8


def solve(problem: Problem, kernel: TrainingKernel, settings: Settings, worker: Worker) -> Solution:
    """Solve one problem on the worker's thread, with the help of any idle ones."""
    # The sum of the variables is fixed, so the kernel's row terms only shift the linear term.
    row_terms, total = kernel.row_terms[problem.rows], sum(problem.sums)
    with np.errstate(over="ignore", invalid="ignore"):
        if total:
            problem = replace(problem, linear=problem.linear - row_terms * total)
        solver = Solver(problem, kernel.centred, settings, worker)
        if kernel.trail:
            kernel.trail.resume(problem, solver)
        outcome = solver.run()
        if kernel.trail:
            kernel.trail.record(problem, solver)
        beta = np.asarray(solver.variables.beta)
        objective = solver.gradient.objective() - kernel.constant * total * total / 2
        shift = float((beta * row_terms).sum()) + kernel.constant * total
    thresholds = [solver.active.threshold(group) for group in range(len(problem.sums))]
    if settings.progress is not None:
        settings.progress.on_round(solver.active.violation, solver.active.size)
        settings.progress.on_solved()
    return Solution(
        rows=problem.rows[beta != 0],
        beta=beta[beta != 0],
        thresholds=tuple(threshold - shift for threshold in thresholds),
        objective=objective,
        violation=solver.active.violation,
        headroom=max(0, solver.active.highest[0] - thresholds[0]) + 2 * solver.accuracy,
        n_steps=solver.n_steps,
        outcome=outcome,
    )


@dataclass(frozen=True)
class Trainer:
    """A kernel, and the means to solve problems on it."""

    kernel: TrainingKernel
    settings: Settings
    cache_bytes: float
    n_threads: int | None

    def solve_all(
        self, formulations: Sequence[Callable[[], Problem]], sizes: Sequence[int]
    ) -> list[Solution]:
        """Solve problems of these sizes, largest first, building each only when its turn comes.

        The blocks alive at any time fit in `cache_bytes`. Their size does not depend on the number
        of threads, so neither do the solutions.
        """
        cache_entries = int(min(self.cache_bytes / ENTRY_BYTES, sys.maxsize))
        largest = min(self.settings.max_block_size, max(sizes, default=0))
        block_size = max(1, min(largest, math.isqrt(cache_entries)))
        settings = replace(self.settings, max_block_size=block_size)
        if settings.progress is not None:
            settings.progress.expect(len(sizes))
        order = sorted(range(len(sizes)), key=lambda index: -sizes[index])
        solutions = run_jobs(
            lambda index, worker: solve(formulations[index](), self.kernel, settings, worker),
            order,
            self._useful_threads(sum(size**2 for size in sizes)),
            max_at_once=max(1, cache_entries // block_size**2),
        )
        return [solutions[place] for place in np.argsort(order)]

    def decision_values(
        self, solutions: Sequence[Solution], rows: Sequence[Indices]
    ) -> list[Floats]:
        """Each solution's decision function on its own set of rows. Their sums must be zero."""

        def values(job: tuple[Solution, Indices], worker: Worker) -> Floats:
            solution, targets = job
            sums = self.kernel.centred.matmul(worker, targets, solution.rows, solution.beta[None])
            shift = float((solution.beta * self.kernel.row_terms[solution.rows]).sum())
            return sums[:, 0] + (solution.intercept + shift)

        jobs = list(zip(solutions, rows, strict=True))
        n_entries = sum(len(solution.rows) * len(targets) for solution, targets in jobs)
        return run_jobs(values, jobs, self._useful_threads(n_entries))

    def _useful_threads(self, n_entries: int) -> int:
        return useful_threads(self.n_threads, self.kernel.centred.entry_work * n_entries)
