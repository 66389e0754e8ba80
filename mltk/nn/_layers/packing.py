"""Conversions between the three layouts of recurrent weights: fused, per cell and per gate.

Each returns a new dict, in which copies replace the entries that were converted.
"""

import math
from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any

import numpy as np

from .._checks import ArgumentError, Array, Shape, check_choice, check_flag, check_integer
from .recurrent import Cell, GRUCell, LSTMCell, RNNCell

GATES = {"rnn": RNNCell._gates, "lstm": LSTMCell._gates, "gru": GRUCell._gates}
GROUPS = ("i2h", "h2h")
KINDS = ("weight", "bias")


def unpack_gates(weights: Mapping[str, Any], cells: Mapping[str, Cell]) -> dict[str, Any]:
    """Split each ``{prefix}i2h_weight`` and the like into ``{prefix}i2h{gate}_weight``.

    Parameters
    ----------
    weights : dict of arrays
    cells : dict
        The cells by the prefix of their names, converted in order.

    Returns
    -------
    dict of arrays
    """
    result = dict(weights)
    for name, shape, gate_names in _cell_layout(cells):
        gates = np.split(_take(result, name, shape), len(gate_names))
        result.update(zip(gate_names, map(np.copy, gates), strict=True))
    return result


def pack_gates(weights: Mapping[str, Any], cells: Mapping[str, Cell]) -> dict[str, Any]:
    """Join the gates' arrays into the four that each cell holds; the inverse of `unpack_gates`.

    Parameters
    ----------
    weights : dict of arrays
    cells : dict
        The cells by the prefix of their names, converted in order.

    Returns
    -------
    dict of arrays
    """
    result = dict(weights)
    for name, shape, gate_names in _cell_layout(cells):
        gate_shape = (shape[0] // len(gate_names), *shape[1:])
        result[name] = np.concatenate([_take(result, gate, gate_shape) for gate in gate_names])
    return result


def _cell_layout(cells: Mapping[str, Cell]) -> Iterator[tuple[str, Shape, list[str]]]:
    if not isinstance(cells, Mapping) or not all(isinstance(c, Cell) for c in cells.values()):
        raise ArgumentError("cells", "a dict from prefix to recurrent cell", cells)
    for (prefix, cell), group, kind in product(cells.items(), GROUPS, KINDS):
        gate_names = [f"{prefix}{group}{gate}_{kind}" for gate in cell._gates]
        yield f"{prefix}{group}_{kind}", getattr(cell, f"{group}_{kind}").shape, gate_names


def unpack_fused(
    weights: Mapping[str, Any],
    mode: str,
    hidden_size: int,
    num_layers: int = 1,
    bidirectional: bool = False,
    prefix: str = "",
) -> dict[str, Any]:
    """Split the flat ``{prefix}parameters`` of a fused network into one array for each gate.

    The new names are ``{prefix}{l or r}{layer}_{i2h or h2h}{gate}_{weight or bias}``.

    Parameters
    ----------
    weights : dict of arrays
    mode : {"rnn", "lstm", "gru"}
    hidden_size : int
    num_layers : int, default=1
    bidirectional : bool, default=False
    prefix : str, default=""

    Returns
    -------
    dict of arrays
    """
    layout = _FusedLayout(mode, hidden_size, num_layers, bidirectional, prefix)
    result = dict(weights)
    flat = _take(result, f"{prefix}parameters")
    start = 0
    for name, shape in layout.entries(layout.input_size_of(flat)):
        result[name] = flat[start : start + math.prod(shape)].reshape(shape).copy()
        start += math.prod(shape)
    return result


def pack_fused(
    weights: Mapping[str, Any],
    mode: str,
    hidden_size: int,
    num_layers: int = 1,
    bidirectional: bool = False,
    prefix: str = "",
) -> dict[str, Any]:
    """Join the gates' arrays into one flat ``{prefix}parameters``.

    Parameters
    ----------
    weights, mode, hidden_size, num_layers, bidirectional, prefix
        As for `unpack_fused`, of which this is the inverse.

    Returns
    -------
    dict of arrays
    """
    layout = _FusedLayout(mode, hidden_size, num_layers, bidirectional, prefix)
    first_name, _ = next(layout.entries(input_size=1))
    input_size = max(_take(dict(weights), first_name).size // layout.hidden, 1)
    result = dict(weights)
    parts = [_take(result, name, shape).ravel() for name, shape in layout.entries(input_size)]
    result[f"{prefix}parameters"] = np.concatenate(parts)
    return result


class _FusedLayout:
    def __init__(
        self, mode: str, hidden_size: int, num_layers: int, bidirectional: bool, prefix: str
    ) -> None:
        self.gates = GATES[check_choice("mode", mode, GATES)]
        self.hidden = check_integer("hidden_size", hidden_size)
        self.layers = check_integer("num_layers", num_layers, most=10_000)
        self.directions = "lr" if check_flag("bidirectional", bidirectional) else "l"
        self.prefix = prefix

    def entries(self, input_size: int) -> Iterator[tuple[str, Shape]]:
        """Yield each array's name and shape, in the order of the flat vector."""
        for kind, layer, direction, group, gate in product(
            KINDS, range(self.layers), self.directions, GROUPS, self.gates
        ):
            inputs = len(self.directions) * self.hidden if layer else input_size
            columns = inputs if group == "i2h" else self.hidden
            shape = (self.hidden, columns) if kind == "weight" else (self.hidden,)
            yield f"{self.prefix}{direction}{layer}_{group}{gate}_{kind}", shape

    def input_size_of(self, flat: Array) -> int:
        fixed = sum(math.prod(shape) for _, shape in self.entries(input_size=0))
        per_input = len(self.directions) * len(self.gates) * self.hidden
        input_size, rest = divmod(flat.size - fixed, per_input)
        if flat.ndim != 1 or rest or input_size < 1:
            raise ValueError(
                f"{self.prefix}parameters has shape {flat.shape}, but this network needs a vector "
                f"of length {fixed} + {per_input} * input_size."
            )
        return input_size


def _take(weights: dict[str, Any], name: str, shape: Shape | None = None) -> Array:
    """Remove an entry and return it as an array."""
    if name not in weights:
        raise ValueError(f"The weights have no entry {name!r}.")
    if shape is not None and np.shape(weights[name]) != shape:
        raise ValueError(f"{name} must have shape {shape}; got {np.shape(weights[name])}.")
    return np.asarray(weights.pop(name))
