"""The candidates of an adaptive search, as the cells of grids with ordered axes."""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from numbers import Real
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from sklearn.model_selection import ParameterGrid

from .._plan import Parameters

Move: TypeAlias = dict[int, int]  # the change in position, by axis

MOST_COARSE = 11  # A coarse grid takes at most this many values of a numeric parameter.
MOST_PATHS = 48  # A coarse grid has at most this many paths of C.
N_DRAWS = 1000  # A distribution's quantiles come from this many draws.


@dataclass(frozen=True)
class Axis:
    """One parameter's values, and the positions of those in the coarse grid.

    The data gives a reason to try the `plausible` positions too, even where scores are flat.
    """

    name: str
    values: Sequence[Any]
    coarse: range
    is_ordered: bool = True
    plausible: range = range(0)

    @classmethod
    def of(cls, name: str, values: Sequence[Any]) -> Self:
        """Numbers are sorted, and thinned for the coarse grid. Other values are all in it."""
        if not all(isinstance(value, Real) and not isinstance(value, bool) for value in values):
            return cls(name, values, range(len(values)), is_ordered=False)
        values = sorted({(type(value), value): value for value in values}.values())
        step = math.ceil(len(values) / MOST_COARSE)
        return cls(name, values, range((len(values) - 1) % step // 2, len(values), step))

    def position_of(self, value: Any) -> int:
        """The position of a number or a string, or the middle if the axis lacks it."""
        is_known = isinstance(value, Real | str) and value in list(self.values)
        return list(self.values).index(value) if is_known else len(self.values) // 2

    def through(self, value: float) -> Self:
        """The axis, multiplied so that it holds this value, which is its only coarse one."""
        nearest = min(self.values, key=lambda each: max(each / value, value / each) if value else 0)
        shifted = {value * (each / nearest) for each in self.values} if value < math.inf else set()
        values = sorted({each for each in shifted if each <= self.values[-1]} | {value})
        at = values.index(value)
        return type(self)(self.name, values, range(at, at + 1, self.coarse.step))

    @cached_property
    def role(self) -> str:
        """The name that the SVM knows a numeric parameter by."""
        return self.name.rpartition("__")[2] if self.is_ordered else ""


class GridCell(NamedTuple):
    """A candidate: its grid, and its position on each of that grid's axes."""

    grid: int
    positions: tuple[int, ...]


@dataclass(frozen=True)
class Space:
    """Several grids, each a list of axes, and the cells that hold the estimator's own values."""

    grids: Sequence[Sequence[Axis]]
    untuned: Sequence[GridCell] = ()

    @classmethod
    def of(cls, param_grid: Any, n_values: int, rng: np.random.RandomState) -> Self:
        """The user's grids, with each distribution replaced by `n_values` of its quantiles."""

        def listed(values: Any) -> Any:
            if not hasattr(values, "rvs"):
                return values
            try:
                draws = list(values.rvs(size=max(N_DRAWS, n_values), random_state=rng))
            except TypeError:  # RandomizedSearchCV asks for no more than single draws
                draws = [values.rvs(random_state=rng) for _ in range(max(N_DRAWS, n_values))]
            draws = sorted(draws) if isinstance(draws[0], Real) else draws
            return [draws[int((k + 0.5) * len(draws) / n_values)] for k in range(n_values)]

        grids = [
            {name: listed(grid[name]) for name in sorted(grid)}
            if isinstance(grid, Mapping)
            else grid
            for grid in ([param_grid] if isinstance(param_grid, Mapping) else param_grid)
        ]
        ParameterGrid(grids)  # raises if they are malformed
        return cls([[Axis.of(*item) for item in grid.items()] for grid in grids])

    def parameters(self, cell: GridCell) -> Parameters:
        """The cell's values, by name."""
        return {axis.name: axis.values[position] for axis, position in self._on_axes(cell)}

    def path(self, cell: GridCell) -> Hashable:
        """A key for the cells that differ only in C."""
        return cell.grid, *(at for axis, at in self._on_axes(cell) if axis.role != "C")

    def family(self, cell: GridCell) -> Hashable:
        """A key for the cells that differ only in numbers, and not in the kernel, for example."""
        return cell.grid, *(at for axis, at in self._on_axes(cell) if not axis.is_ordered)

    def log2_C(self, cell: GridCell) -> float:
        """The binary logarithm of the cell's C; zero if it has no proper one."""
        Cs = (axis.values[position] for axis, position in self._on_axes(cell) if axis.role == "C")
        return sum(math.log2(C) for C in Cs if 0 < C < math.inf)

    def gamma_level(self, cell: GridCell) -> int:
        """How many coarse steps the cell's gamma lies above their middle."""
        return sum(
            (position - axis.coarse[len(axis.coarse) // 2]) // axis.coarse.step
            for axis, position in self._on_axes(cell)
            if axis.role == "gamma"
        )

    def distance_from_centre(self, cell: GridCell) -> float:
        """How many coarse steps the cell lies from the middle of its grid."""
        return sum(
            abs(position - (axis.coarse[0] + axis.coarse[-1]) / 2) / axis.coarse.step
            for axis, position in self._on_axes(cell)
            if axis.is_ordered
        )

    def coarse_grid(self, rng: np.random.RandomState) -> list[GridCell]:
        """The cells to begin with: whole paths of C, or a balanced sample of many such paths."""
        cells = set()
        for number, axes in enumerate(self.grids):
            paths: list[list[Sequence[int]]] = [[axis.coarse for axis in axes]]
            if math.prod(len(axis.coarse) for axis in axes if axis.role != "C") > MOST_PATHS:
                paths = [[] for _ in range(MOST_PATHS)]
                for axis in axes:
                    drawn = rng.permutation(np.resize(rng.permutation(axis.coarse), MOST_PATHS))
                    for path, position in zip(paths, drawn.tolist(), strict=True):
                        path.append(axis.coarse if axis.role == "C" else [position])
            cells |= {GridCell(number, positions) for path in paths for positions in product(*path)}
        return sorted(cells)

    def step_sizes(self, cell: GridCell) -> list[tuple[int, ...]]:
        """Steps for every axis of the cell's grid, from half a coarse one down to one position."""
        steps = [axis.coarse.step for axis in self.grids[cell.grid]]
        shifts = range(1, max(2, max(steps, default=1).bit_length()))
        return [tuple(max(1, step >> shift) for step in steps) for shift in shifts]

    def moves(self, cell: GridCell, steps: Sequence[int]) -> list[Move]:
        """The moves to the cells around one."""
        axes, moves = self.grids[cell.grid], list[Move]()
        for k, (axis, position) in enumerate(self._on_axes(cell)):
            others = (at - position for at in axis.coarse if at != position)
            moves += [{k: step} for step in ((-steps[k], steps[k]) if axis.is_ordered else others)]
        # Good models lie on a ridge, along which a larger C makes up for a smaller gamma.
        for j, k, sign in product(range(len(axes)), range(len(axes)), (-1, 1)):
            if (axes[j].role, axes[k].role) == ("C", "gamma"):
                moves.append({j: sign * steps[j], k: -sign * steps[k]})
        return moves

    def outwards(self, cell: GridCell, move: Move) -> GridCell | None:
        """The cell that a move leads to, if the moved parameters are still plausible there."""
        axes = self.grids[cell.grid]
        is_inside = all(cell.positions[k] + step in axes[k].plausible for k, step in move.items())
        return self.moved(cell, move) if is_inside else None

    def moved(self, cell: GridCell, move: Move) -> GridCell:
        """The cell that a move leads to, as far as the axes reach."""
        positions = (
            min(max(0, at + move.get(k, 0)), len(axis.values) - 1)
            for k, (axis, at) in enumerate(self._on_axes(cell))
        )
        return GridCell(cell.grid, tuple(positions))

    def _on_axes(self, cell: GridCell) -> Iterator[tuple[Axis, int]]:
        return zip(self.grids[cell.grid], cell.positions, strict=True)
