"""Solve many problems within one budget of threads and memory."""

import math
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ..kernels.functions import Gram
from ..parallel.pool import CancelToken, Worker
from ..parallel.threads import run_jobs, useful_threads
from .decomposition import Solver
from .gradient_reuse import resume, save_product
from .problem import Problem, Settings, Solution

ENTRY_BYTES = 8


def solve(problem: Problem, gram: Gram, settings: Settings, worker: Worker) -> Solution:
    """Solve one problem on the worker's thread, with the help of any idle ones."""
    # The sum of the variables is fixed, so the kernel's row terms only shift the linear term.
    row_terms, total = gram.row_terms[problem.rows], sum(problem.sums)
    with np.errstate(over="ignore", invalid="ignore"):
        if total:
            problem = replace(problem, linear=problem.linear - row_terms * total)
        solver = Solver(problem, gram.centred, settings, worker)
        resume(problem, gram.centred, solver)
        outcome = solver.run()
        saves = settings.saves_product and gram.function.name != "linear"
        product = save_product(problem, gram.centred, solver) if saves else None
        beta = np.asarray(solver.variables.beta)
        objective = solver.gradient.objective() - gram.constant * total * total / 2
        shift = float((beta * row_terms).sum()) + gram.constant * total
    thresholds = tuple(solver.active.threshold(group) for group in range(len(problem.sums)))
    if settings.progress is not None:
        settings.progress.on_round(solver.active.violation, solver.active.size)
        settings.progress.on_solved()
    return Solution(
        rows=problem.rows[beta != 0],
        beta=beta[beta != 0],
        thresholds=thresholds,
        shift=shift,
        objective=objective,
        violation=solver.active.violation,
        accuracy=solver.accuracy,
        headroom=max(0, solver.active.highest[0] - thresholds[0]) + 2 * solver.accuracy,
        n_steps=solver.n_steps,
        n_bounded=int(np.sum((beta != 0) & (beta == problem.lower + problem.upper))),
        outcome=outcome,
        product=product,
    )


def solve_all(
    problems: Sequence[tuple[Gram, Callable[[], Problem], int]],
    settings: Settings,
    cache_bytes: float,
    n_threads: int | None,
    cancel: CancelToken | None,
) -> list[Solution]:
    """Solve problems, given as (kernel, builder, size), from the largest to the smallest.

    The blocks in use at any time fit in `cache_bytes`. Their size does not depend on the number of
    threads, so neither do the solutions.
    """
    sizes = [size for _, _, size in problems]
    cache_entries = int(min(cache_bytes / ENTRY_BYTES, sys.maxsize))
    block_size = min(settings.max_block_size, max(sizes, default=0), math.isqrt(cache_entries))
    settings = replace(settings, max_block_size=max(1, block_size))
    if settings.progress is not None:
        settings.progress.expect(len(sizes))
    order = sorted(range(len(sizes)), key=lambda index: -sizes[index])
    solutions = run_jobs(
        lambda index, worker: solve(problems[index][1](), problems[index][0], settings, worker),
        order,
        useful_threads(n_threads, sum(gram.entry_work * size**2 for gram, _, size in problems)),
        max_at_once=max(1, cache_entries // settings.max_block_size**2),
        cancel=cancel,
    )
    return [solutions[place] for place in np.argsort(order)]
