"""Solve problems that share a kernel, within one budget of threads and memory."""

import math
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from .decomposition import Solver
from .kernel_functions import TrainingKernel
from .problem import Problem, Settings, Solution
from .team import Worker
from .threads import run_jobs, team_size

ENTRY_BYTES = 8


def solve(problem: Problem, kernel: TrainingKernel, settings: Settings, worker: Worker) -> Solution:
    """Solve one problem on the worker's thread, with the help of any idle ones."""
    # The sum of the variables is fixed, so the kernel's row terms only shift the linear term.
    row_terms = kernel.row_terms[problem.rows]
    total = 0.0 if problem.start is None else math.fsum(problem.start)
    if total:
        problem = replace(problem, linear=problem.linear - row_terms * total)
    solver = Solver(problem, kernel.centred, settings, worker)
    outcome = solver.run()
    beta, gradient = np.asarray(solver.variables.beta), np.asarray(solver.variables.gradient)
    with np.errstate(over="ignore", invalid="ignore"):
        objective = float(np.sum(beta * (problem.linear + gradient - kernel.constant * total))) / 2
        shift = float(np.sum(beta * row_terms)) + kernel.constant * total
    if not math.isfinite(objective + shift):
        raise ValueError("The solution is too large to stay finite. Rescale X, or lower C.")
    groups = range(solver.variables.n_groups)
    return Solution(
        rows=problem.rows[beta != 0],
        beta=beta[beta != 0],
        thresholds=tuple(solver.active.threshold(group) - shift for group in groups),
        objective=objective,
        violation=solver.active.violation,
        n_steps=solver.n_steps,
        outcome=outcome,
    )


def solve_all(
    formulations: Sequence[Callable[[], Problem]],
    sizes: Sequence[int],
    kernel: TrainingKernel,
    settings: Settings,
    *,
    cache_bytes: float,
    n_threads: int | None,
) -> list[Solution]:
    """Solve problems of these sizes, largest first, building each only when its turn comes.

    The blocks alive at any time fit in `cache_bytes`. Their size does not depend on the number of
    threads, so neither do the solutions.
    """
    cache_entries = int(min(cache_bytes / ENTRY_BYTES, sys.maxsize))
    block_size = max(1, min(settings.max_block_size, max(sizes), math.isqrt(cache_entries)))
    settings = replace(settings, max_block_size=block_size)
    order = sorted(range(len(sizes)), key=lambda index: -sizes[index])
    solutions = run_jobs(
        lambda index, worker: solve(formulations[index](), kernel, settings, worker),
        order,
        team_size(n_threads, kernel.centred.entry_work * sum(size**2 for size in sizes)),
        max_at_once=max(1, cache_entries // block_size**2),
    )
    return [solutions[place] for place in np.argsort(order)]
