"""The adaptive search: scan a small sample, then follow the best candidates as the sample grows.

Every decision rests on scores and counts alone, so the result is the same for any `n_jobs`.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np

from ..._solvers import count_rows
from .._data import FoldData, Split
from .._plan import plan
from .._report import Trials
from .._run import Runner
from .._score import Scoring
from .ranges import default_space
from .samples import Sampler
from .space import Cell, Move, Space
from .stage import Setup, Stage

N_PROMOTED = 3  # the best cells of a stage, which go on to the next
N_FAMILIES = 2  # so does the best cell of this many kernels or other choices,
N_PATHS = 4  # and, before the last stage, that of this many paths of C
N_RACED = 6  # the cells that get more splits. On all the rows of a large set, N_PROMOTED do.


def adaptive_search(
    estimator: Any,
    param_grid: Any,
    splits: Sequence[Split],
    scoring: Scoring,
    runner: Runner,
    n_values: int,
    rng: np.random.RandomState,
) -> Trials:
    """Search the grid, or ranges chosen from the data if it is None."""
    splits = sorted(splits, key=lambda split: -len(split.train))  # time-ordered ones differ
    if param_grid is None:
        [group] = plan(estimator, {0: {}})
        space = default_space(FoldData(runner.X, runner.y, splits[0], group), rng)
    else:
        space = Space.of(param_grid, n_values, rng)
    setup = Setup(estimator, space, scoring, runner)
    sampler = Sampler(estimator, count_rows(runner.X), runner.y, splits[0], rng)
    sizes, stages = sampler.sizes(splits[0]), []
    # A candidate may fail on a sample alone. If it does, it is tried again at the next stage.
    on_sample = replace(setup, scoring=scoring.without_raising())
    for number, size in enumerate(sizes):
        turn = 2 * (len(sizes) - number) % len(splits)  # so that stages test on different rows
        samples = [sampler.sample(split, size) for split in (*splits[turn:], *splits[:turn])]
        stages.append(Stage(on_sample, samples, is_priced=True))
    stages.append(Stage(setup, splits, is_priced=bool(sizes)))

    unscanned, promoted = space.scan(rng), list[Cell]()
    for number, stage in enumerate(stages):
        is_costly = bool(sizes) and stage is stages[-1]
        stage.scan(unscanned)
        if is_costly and promoted:
            _follow_shift(stage, promoted, stages[-2])
        else:
            _climb(stage, promoted)
        if is_costly:
            stage.race(N_PROMOTED, least_splits=2)
        else:
            stage.race(N_RACED)
        unscanned = sorted(set(stage.records) - set(stage.ranking()))
        promoted = _promoted(stage, is_next_costly=number + 2 == len(stages))
    return _trials(space, stages)


def _climb(stage: Stage, promoted: Sequence[Cell]) -> None:
    """Score the promoted cells, then the leader's neighbours until none of them is better."""
    space = stage.space

    def around(cell: Cell, steps: Sequence[int]) -> list[Cell]:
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


def _follow_shift(stage: Stage, promoted: Sequence[Cell], previous: Stage) -> None:
    """Like `_climb`, but only towards more flexible models, which are what more rows favour."""
    space = stage.space

    def ahead(cell: Cell) -> Iterator[Cell]:
        axes = space.grids[cell.grid]
        for move in space.moves(cell, space.step_sizes(cell)[0]):
            steps = {axes[k].role: step for k, step in move.items()}
            is_looser = len(move) == 1 and (steps.get("C", 0) > 0 or steps.get("nu", 0) < 0)
            if steps.get("gamma", 0) > 0 or (is_looser and is_promising(cell, move)):
                yield space.moved(cell, move)

    def is_promising(cell: Cell, move: Move) -> bool:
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


def _promoted(stage: Stage, is_next_costly: bool) -> list[Cell]:
    """The cells for the next stage, best first. Other kinds than the leader's may catch up."""
    ranking, plateau = stage.ranking(), stage.plateau()
    # More rows help the cells at the edge of a plateau, and none inside. One of those is enough.
    level = [cell for cell in ranking if cell in plateau][:1]
    ranking = [cell for cell in ranking if cell not in plateau]

    def best_of_each(kind: Callable[[Cell], Hashable], n_kinds: int) -> list[Cell]:
        best: dict[Hashable, Cell] = {}
        for cell in ranking:
            best.setdefault(kind(cell), cell)
        return list(best.values())[:n_kinds]

    paths = best_of_each(stage.space.path, 0 if is_next_costly else N_PATHS)
    return [*ranking[:N_PROMOTED], *best_of_each(stage.space.family, N_FAMILIES), *paths, *level]


def _trials(space: Space, stages: Sequence[Stage]) -> Trials:
    """Each cell with its records from the last stage that it reached."""
    reached = {cell: number for number, stage in enumerate(stages) for cell in stage.records}
    cells, records, n_rows = sorted(reached), [], []
    for index, cell in enumerate(cells):
        stage = stages[reached[cell]]
        own = stage.records[cell]
        records += [replace(record, candidate=index, solution=None) for record in own.values()]
        n_rows.append(max(len(split.train) for split in stage.splits))
    candidates = [space.parameters(cell) for cell in cells]
    return Trials(candidates, records, [reached[cell] for cell in cells], n_rows)
