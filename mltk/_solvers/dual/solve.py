"""Solve batches of problems within one budget of threads and memory."""

import math
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ..arrays import Floats, Indices
from ..kernels.cached_kernel import cache_bytes_for, can_keep_columns
from ..kernels.functions import Gram
from ..parallel.budget import MemoryBudget
from ..parallel.pool import CancelToken
from ..parallel.threads import run_jobs, useful_threads
from .batch import BatchSolver
from .problem import Batch, Settings, Solutions

ENTRY_BYTES = 8
# Costs, in multiply-adds of a tile.
VARIABLE_WORK = 8000  # the SMO steps and bookkeeping of one variable in a small problem
LEAST_RUN_WORK = 2e6  # a run of problems should cost much more than setting up its solver
RUNS_PER_THREAD = 16


def solve_all(
    batches: Sequence[tuple[Gram, Batch]],
    settings: Settings,
    cache_bytes: float,
    n_threads: int | None,
    cancel: CancelToken | None,
) -> list[Solutions]:
    """Solve every problem, from the largest to the smallest.

    The blocks and kernel columns in use at any time fit in what a stored matrix leaves of
    `cache_bytes`. Their size does not depend on the number of threads, so neither do the solutions.
    """
    stored_bytes = max((gram.stored_bytes for gram, _ in batches), default=0)
    cache_bytes = int(min(max(cache_bytes - stored_bytes, cache_bytes / 2), sys.maxsize // 2))
    block_size = max(1, min(settings.max_block_size, math.isqrt(cache_bytes // ENTRY_BYTES)))
    column_bytes = _column_bytes(batches, max(0, cache_bytes - ENTRY_BYTES * block_size**2) // 2)
    settings = replace(
        settings,
        max_block_size=block_size,
        budget=MemoryBudget(cache_bytes - column_bytes),
        column_budget=MemoryBudget(column_bytes),
    )
    sizes = [batch.sizes for _, batch in batches]
    if settings.progress is not None:
        settings.progress.expect(sum(map(len, sizes)))
    costs = [problem_costs(gram, batch) for gram, batch in batches]
    total = sum(cost.sum() for cost in costs)
    n_threads = useful_threads(n_threads, total)
    run_work = max(LEAST_RUN_WORK, total / (RUNS_PER_THREAD * n_threads))
    solutions, runs = [], []
    for (gram, batch), size, cost in zip(batches, sizes, costs, strict=True):
        solutions.append(Solutions.before_solving(batch))
        solver = BatchSolver(batch, gram.centred, gram.row_terms, solutions[-1])
        runs += [(int(size[run[0]]), solver, run) for run in runs_of(cost, run_work)]
    runs.sort(key=lambda run: -run[0])
    run_jobs(
        lambda run, worker: run[1].solve(run[2], max(1, run[0]), settings, worker),
        runs,
        n_threads,
        cancel=cancel,
    )
    return solutions


def problem_costs(gram: Gram, batch: Batch) -> Floats:
    """Roughly, the multiply-adds that each problem takes."""
    sizes = batch.sizes.astype(float)
    return np.asarray(sizes * (sizes * gram.entry_work + VARIABLE_WORK))


def runs_of(costs: Floats, run_work: float) -> Iterator[Indices]:
    """Cut the problems, by falling cost, into runs of about this much work."""
    order = np.argsort(-costs, kind="stable")
    ends, start = costs[order].cumsum(), 0
    while start < len(order):
        stop = int(ends.searchsorted(ends[start] - costs[order[start]] + run_work)) + 1
        yield order[start:stop]
        start = stop


def _column_bytes(batches: Sequence[tuple[Gram, Batch]], limit: int) -> int:
    """What all the problems together could use for kernel columns, up to a limit."""
    wanted = (
        len(batch.pairs) * cache_bytes_for(gram.centred, batch.sizes.max(initial=0), limit)
        for gram, batch in batches
        if len(batch.pairs) and can_keep_columns(batch.sizes.min(), limit)
    )
    return min(limit, sum(wanted))
