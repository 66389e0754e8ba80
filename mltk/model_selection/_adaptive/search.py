"""The adaptive search: try a coarse grid on a small sample, and follow the best as it grows.

Every decision rests on scores and counts alone, so the result is the same for any `n_jobs`,
unless `max_time` ends the search.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import count, product
from typing import Any

import numpy as np

from ..._solvers import count_rows
from .._data import Split
from .._plan import find_svm
from .._report import Trials
from .._run import Runner
from .._score import Scoring
from .ranges import with_default_ranges
from .samples import Sampler
from .space import GridCell, Move, Space
from .stage import OutOfTime, Stage

N_PROMOTED = 3  # This many cells go on to the next stage, or get more splits on all rows.
N_FAMILIES = 2  # The best cells of this many kernels or other choices go on too.
N_PATHS = 4  # The best cells of this many paths of C go on to any further sample.
N_RACED = 6  # This many cells get more splits on a sample or a small set.
FLAT_LOSS = 0.25  # Scores count as flat while their loss is within this share of the best one's.
N_LATER_CELLS = 12  # The progress bar expects this many cells in each stage after the first.


def adaptive_search(
    estimator: Any,
    param_grid: Any,
    splits: Sequence[Split],
    scoring: Scoring,
    runner: Runner,
    n_values: int,
    rng: np.random.RandomState,
) -> Trials:
    """Search the grid, with ranges chosen from the data where it has neither C nor gamma."""
    splits = sorted(splits, key=lambda split: -len(split.train))  # time-ordered ones differ
    if param_grid is None:
        find_svm(estimator)  # raises if there is none
    space = Space.of({} if param_grid is None else param_grid, n_values, rng)
    space = with_default_ranges(space, estimator, runner.X, runner.y, splits[0], rng)
    new_stage = partial(Stage, estimator, space, runner)
    sampler = Sampler(estimator, count_rows(runner.X), runner.y, splits[0], rng)
    sizes, stages = sampler.sizes(splits[0]), []
    for number, size in enumerate(sizes):
        # A stage seldom uses more than two splits. Each starts at others, to test on new rows.
        turn = (len(sizes) - number) * min(2, len(splits) - 1) % len(splits)
        samples = [sampler.sample(split, size) for split in (*splits[turn:], *splits[:turn])]
        # A candidate may fail on a sample alone. If it does, it is tried again at the next stage.
        stages.append(new_stage(scoring.without_raising(), samples, is_large=True))
    stages.append(new_stage(scoring, splits, is_large=bool(sizes)))
    return _trials(space, _run_stages(stages, space.coarse_grid(rng)))


def _run_stages(stages: Sequence[Stage], due: list[GridCell]) -> Sequence[Stage]:
    """Take the best cells from stage to stage, and return the stages that can name a winner."""
    progress, promoted = stages[0].runner.progress, list[GridCell]()
    n_cells = [len(due), *[N_LATER_CELLS] * (len(stages) - 1)]
    sizes = [(stage.n_rows, n * stage.n_first) for stage, n in zip(stages, n_cells, strict=True)]
    progress.expect(sizes, is_exact=False)
    untuned = list(stages[0].space.untuned)
    for number, stage in enumerate(stages):
        progress.start_stage(number)
        follows_samples = number > 0 and stage is stages[-1]
        try:
            stage.score_paths(due)
            if not promoted:
                stage.score(untuned)
                for grid in range(len(stage.space.grids)):
                    _widen(stage, grid)
            if follows_samples and promoted:
                _climb_towards_flexible(stage, promoted, stages[-2])
            else:
                _climb(stage, promoted)
            stage.race(*((N_PROMOTED, 2) if follows_samples else (N_RACED, 1)))
            # The untuned model reaches the last stage, so that no worse one can win there.
            untuned = [cell for cell in stage.ranking() if cell in untuned][:1] or untuned
            if untuned and stage is stages[-1]:
                stage.challenge(untuned[0])
        except OutOfTime:
            has_leader = not promoted or promoted[0] in stage.records
            return stages[: number + has_leader]
        due = sorted(set(stage.records) - set(stage.ranking()))  # those that failed
        if promoted := _promoted(stage, is_next_last=number + 2 == len(stages)):
            promoted += untuned
    return stages


def _widen(stage: Stage, grid: int) -> None:
    """Stride away from a grid's leader along each axis, for as long as the scores stay flat.

    A climb needs a slope. Where the data has several scales, the good models may lie far beyond
    the coarse grid, with no slope that leads to them.
    """
    space, leader = stage.space, None
    strides = [2 * axis.coarse.step for axis in space.grids[grid]]
    moves = [{k: sign * stride} for k, stride in enumerate(strides) for sign in (-1, 1)]
    while cells := [cell for cell in stage.ranking() if cell.grid == grid]:
        if leader and not stage.is_better(cells[0], leader, n_errors=2):
            return
        leader = cells[0]
        # Among flat scores the leader is a matter of luck, so a central cell sets out too.
        level = (cell for cell in cells if stage.is_level(cell, leader, loss_share=0))
        starts = leader, min(level, key=space.distance_from_centre, default=leader)
        walks = list(product(starts, moves))
        while walks := [(to, move) for at, move in walks if (to := space.outwards(at, move))]:
            stage.score(cell for cell, _ in walks)
            best = next(cell for cell in stage.ranking() if cell.grid == grid)
            walks = [(cell, move) for cell, move in walks if stage.is_level(cell, best, FLAT_LOSS)]


def _climb(stage: Stage, promoted: Sequence[GridCell]) -> None:
    """Score the promoted cells, then the leader's neighbours until none of them is better."""
    space = stage.space

    def around(cell: GridCell, steps: Sequence[int]) -> list[GridCell]:
        return [cell, *(space.moved(cell, move) for move in space.moves(cell, steps))]

    if promoted:  # with the likely leader's neighbours, so that they share paths and workers
        stage.score([*promoted, *around(promoted[0], space.step_sizes(promoted[0])[0])])
    if not (ranking := stage.ranking()):
        return
    leader = promoted[0] if promoted and promoted[0] in ranking else ranking[0]
    for level in count():
        while True:
            sizes = space.step_sizes(leader)
            stage.score(around(leader, sizes[min(level, len(sizes) - 1)]))
            best = next(iter(stage.ranking()), leader)
            if not stage.is_better(best, leader, n_errors=0.5):
                break
            leader = best
        if level + 1 >= len(sizes):
            return


def _climb_towards_flexible(stage: Stage, promoted: Sequence[GridCell], previous: Stage) -> None:
    """Like `_climb`, but only towards more flexible models, which are what more rows favour."""
    space = stage.space

    def ahead(cell: GridCell) -> Iterator[GridCell]:
        axes = space.grids[cell.grid]
        for move in space.moves(cell, space.step_sizes(cell)[0]):
            steps = {axes[k].role: step for k, step in move.items()}
            is_looser = len(move) == 1 and (steps.get("C", 0) > 0 or steps.get("nu", 0) < 0)
            if steps.get("gamma", 0) > 0 or (is_looser and is_promising(cell, move)):
                yield space.moved(cell, move)

    def is_promising(cell: GridCell, move: Move) -> bool:
        """A larger C is the slowest move: the last such step must have paid, or done no harm."""
        before = space.moved(cell, {k: -step for k, step in move.items()})
        if before != cell and {before, cell} <= stage.records.keys():
            return stage.is_better(cell, before)
        after = space.moved(cell, move)
        is_known = {cell, after} <= previous.records.keys()
        return not (is_known and previous.mean(after) < previous.mean(cell))

    stage.score([*promoted, *ahead(promoted[0])])
    leader = None
    while (ranking := stage.ranking()) and (leader is None or stage.is_better(ranking[0], leader)):
        leader = ranking[0]
        stage.score(list(ahead(leader)))


def _promoted(stage: Stage, is_next_last: bool) -> list[GridCell]:
    """The cells for the next stage, best first. Other kinds than the leader's may catch up."""
    ranking, plateau = stage.ranking(), stage.plateau()
    # More rows help the cells at the edge of a plateau, and none inside. One of those is enough.
    level = [cell for cell in ranking if cell in plateau][:1]
    ranking = [cell for cell in ranking if cell not in plateau]

    def best_of_each(kind: Callable[[GridCell], Hashable], n_kinds: int) -> list[GridCell]:
        best: dict[Hashable, GridCell] = {}
        for cell in ranking:
            if cell not in stage.space.untuned:  # those go on anyway
                best.setdefault(kind(cell), cell)
        return list(best.values())[:n_kinds]

    paths = best_of_each(stage.space.path, 0 if is_next_last else N_PATHS)
    return [*ranking[:N_PROMOTED], *best_of_each(stage.space.family, N_FAMILIES), *paths, *level]


def _trials(space: Space, stages: Sequence[Stage]) -> Trials:
    """Each cell with its records from the last stage that it reached."""
    reached = {cell: number for number, stage in enumerate(stages) for cell in stage.records}
    # A failure on a sample says nothing. If the next stage skipped that cell, it counts as untried.
    cells = [
        cell
        for cell, number in sorted(reached.items())
        if stages[number] is stages[-1] or not np.isnan(stages[number].mean(cell))
    ]
    records, n_rows = [], []
    for index, cell in enumerate(cells):
        stage = stages[reached[cell]]
        own = stage.records[cell]
        records += [replace(record, candidate=index) for record in own.values()]
        n_rows.append(stage.n_rows)
    candidates = [space.parameters(cell) for cell in cells]
    return Trials(candidates, records, [reached[cell] for cell in cells], n_rows)
