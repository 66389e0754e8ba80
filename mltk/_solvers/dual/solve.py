"""Solve batches of problems within one budget of threads and memory."""

import math
import sys
from collections.abc import Iterator, Sequence

import numpy as np

from .. import costs
from ..arrays import Floats, Indices
from ..kernels import Gram, cache_bytes_for
from ..parallel import MemoryBudget, run_jobs, useful_threads
from ..reporting import ProgressMeter
from .batch import BatchSolver
from .problem import Options, ProblemBatch, Resources, Solutions

ENTRY_BYTES = 8
MAX_BLOCK_SIZE = 1408  # the rows of a larger block leave the cache between its steps
RUNS_PER_THREAD = 16


def solve_all(
    gram: Gram,
    batches: Sequence[ProblemBatch],
    options: Options,
    progress: ProgressMeter | None = None,
) -> list[Solutions]:
    """Solve every problem, from the largest to the smallest."""
    sizes = [batch.sizes for batch in batches]
    if progress is not None:
        progress.expect(sum(map(len, sizes)))
    resources = _resources(gram, options, max(each.max(initial=0) for each in sizes), progress)
    works = [problem_costs(gram, batch) for batch in batches]
    total = sum(work.sum() for work in works)
    n_threads = useful_threads(options.n_threads, total)
    run_work = max(costs.RUN, total / (RUNS_PER_THREAD * n_threads))
    solutions, runs = [], []
    for batch, size, work in zip(batches, sizes, works, strict=True):
        solutions.append(Solutions.before_solving(batch))
        solver = BatchSolver(batch, gram, options, resources, solutions[-1])
        runs += [(int(size[run[0]]), solver, run) for run in runs_of(work, run_work)]
    runs.sort(key=lambda run: -run[0])
    run_jobs(lambda run, worker: run[1].solve(run[2], max(1, run[0]), worker), runs, n_threads)
    return solutions


def problem_costs(gram: Gram, batch: ProblemBatch) -> Floats:
    """Roughly, what each problem costs."""
    sizes = batch.sizes.astype(float)
    return np.asarray(sizes * (sizes * gram.centred.entry_work + costs.SOLVE_VARIABLE))


def runs_of(works: Floats, run_work: float) -> Iterator[Indices]:
    """Cut the problems, by falling cost, into runs of about this much work."""
    order = np.argsort(-works, kind="stable")
    ends, start = works[order].cumsum(), 0
    while start < len(order):
        stop = int(ends.searchsorted(ends[start] - works[order[start]] + run_work)) + 1
        yield order[start:stop]
        start = stop


def _resources(
    gram: Gram, options: Options, largest: int, progress: ProgressMeter | None
) -> Resources:
    """Divide what a stored matrix leaves of the cache among the blocks and one problem's columns.

    No size depends on the number of threads, so neither do the solutions. Each further thread
    keeps columns of its own, since waiting for room would leave cores idle.
    """
    n_bytes = max(options.cache_bytes - gram.stored_bytes, options.cache_bytes / 2)
    n_bytes = int(min(n_bytes, sys.maxsize // 2))
    block_size = max(1, min(MAX_BLOCK_SIZE, math.isqrt(n_bytes // ENTRY_BYTES)))
    column_bytes = max(0, n_bytes - ENTRY_BYTES * block_size**2) // 2
    budget = MemoryBudget(n_bytes - cache_bytes_for(gram.centred, largest, column_bytes))
    return Resources(budget, block_size, column_bytes, progress)
