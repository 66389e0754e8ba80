"""Checkpoints: the weights in MXNet's format, and the training state in a second file."""

import copy
import hashlib
import os
from pathlib import Path
from typing import Any

from .._checks import ArgumentError, check_integer
from .._layers.dropout import Dropout
from .._layers.module import Module, members, tensors_to_save
from .._layers.packing import pack_gates, unpack_gates
from .._layers.recurrent import Cell
from .._params_file import FilePath, load_named_arrays, save_arrays
from .._random import restored_generator
from .._tensor import Tensor
from ..optim import Optimizer
from .batches import BatchIterator
from .fit import Progress
from .state_file import load_state, save_state


def save_checkpoint(
    prefix: FilePath,
    epoch: int,
    network: Module,
    optimizer: Optimizer | None = None,
    batches: BatchIterator | None = None,
) -> None:
    """Write ``{prefix}-{epoch:04d}.params`` and ``.states``, each atomically.

    Parameters
    ----------
    prefix : path-like
    epoch : int
        The number of finished epochs.
    network : Module
        Parameters are saved as ``arg:name``, other tensors as ``aux:name``, and recurrent cells
        gate by gate.
    optimizer : Optimizer, optional
    batches : BatchIterator, optional
        Their state and that of the dropout layers go into the .states file.
    """
    _check_types(optimizer, batches)
    tensors = tensors_to_save(network)
    auxiliary = {name for name, x in tensors.items() if not x.requires_grad}
    weights = unpack_gates(tensors, _cells(network))
    state = {
        "optimizer": None if optimizer is None else optimizer.state_dict(),
        "batches": None if batches is None else batches._state(),
        "dropout": {
            name: layer._generator.bit_generator.state
            for name, layer in members(network, Dropout).items()
            if layer._generator is not None
        },
    }
    path = _path(prefix, epoch, "params")
    save_arrays(
        path, {f"{'aux' if name in auxiliary else 'arg'}:{name}": weights[name] for name in weights}
    )
    save_state(_path(prefix, epoch, "states"), state | {"weights_sha256": _digest(path)})


def load_checkpoint(
    prefix: FilePath,
    epoch: int,
    network: Module,
    optimizer: Optimizer | None = None,
    batches: BatchIterator | None = None,
) -> None:
    """Restore a checkpoint into objects that were built like the saved ones.

    With all three restored, ``fit(..., begin_epoch=epoch)`` gives exactly what an uninterrupted
    run would have. After an error, none of them has changed.

    Parameters
    ----------
    prefix : path-like
    epoch : int
    network : Module
        Given alone, it needs just the .params file.
    optimizer : Optimizer, optional
    batches : BatchIterator, optional
    """
    _check_types(optimizer, batches)
    parameters, auxiliary = load_params(prefix, epoch)
    weights = parameters | auxiliary
    unpacked = {p: cell for p, cell in _cells(network).items() if f"{p}i2h_weight" not in weights}
    weights = pack_gates(weights, unpacked)
    if optimizer is None and batches is None:
        network.load_state_dict(weights)
        return

    path = _path(prefix, epoch, "states")
    state = load_state(path)
    if state.get("weights_sha256") != _digest(_path(prefix, epoch, "params")):
        raise ValueError(f"{path} was saved with other weights than those now beside it.")
    try:
        # Restoring into copies first finds every error before the originals are changed.
        _restore(state, copy.copy(optimizer), copy.copy(batches))
        generators = {name: restored_generator(saved) for name, saved in state["dropout"].items()}
    except (AttributeError, LookupError, OverflowError, TypeError, ValueError) as error:
        raise ValueError(f"Cannot resume from {path}: {error}") from error
    network.load_state_dict(weights)
    _restore(state, optimizer, batches)
    for name, layer in members(network, Dropout).items():
        layer._generator = generators.get(name, layer._generator)


def _check_types(optimizer: object, batches: object) -> None:
    if not isinstance(optimizer, Optimizer | None):
        raise ArgumentError("optimizer", "an Optimizer or None", optimizer)
    if not isinstance(batches, BatchIterator | None):
        raise ArgumentError("batches", "a BatchIterator or None", batches)


def _restore(
    state: dict[str, Any], optimizer: Optimizer | None, batches: BatchIterator | None
) -> None:
    for name, given in (("optimizer", optimizer), ("batches", batches)):
        if given is not None and state[name] is None:
            raise ValueError(f"It was saved without the {name}.")
    if optimizer is not None:
        optimizer.load_state_dict(state["optimizer"])
    if batches is not None:
        batches._restore(state["batches"])


def load_params(prefix: FilePath, epoch: int) -> tuple[dict[str, Any], dict[str, Any]]:
    """Read the arrays of a checkpoint, whether mltk or MXNet wrote it.

    Parameters
    ----------
    prefix : path-like
    epoch : int

    Returns
    -------
    parameters, auxiliary : dict
        The entries ``arg:name`` and ``aux:name``, by name.
    """
    path = _path(prefix, epoch, "params")
    groups: dict[str, dict[str, Any]] = {"arg": {}, "aux": {}}
    for key, array in load_named_arrays(path).items():
        group, colon, name = key.partition(":")
        if not colon or group not in groups:
            raise ValueError(f"{path} is not a checkpoint: {key!r} lacks the prefix arg: or aux:.")
        groups[group][name] = array
    return groups["arg"], groups["aux"]


class Checkpoint:
    """An epoch callback for `fit` that saves the network, the optimizer and the batches.

    Parameters
    ----------
    prefix : path-like
        As for `save_checkpoint`. Its folder must exist.
    period : int, default=1
        Save when this divides the number of finished epochs. Less than 1 counts as 1.
    """

    def __init__(self, prefix: FilePath, period: int = 1) -> None:
        folder = Path(_path(prefix, 0, "params")).parent
        if not folder.is_dir():  # fail now, not after the first epoch
            raise FileNotFoundError(f"The folder {folder} for the checkpoints does not exist.")
        self.prefix = prefix
        self.period = max(1, check_integer("period", period, least=-(2**31)))

    def __call__(self, progress: Progress) -> None:
        """Save a checkpoint if the period divides the number of finished epochs."""
        done = progress.epoch + 1
        if done % self.period == 0:
            save_checkpoint(
                self.prefix, done, progress.network, progress.optimizer, progress.batches
            )


def _path(prefix: FilePath, epoch: int, extension: str) -> str:
    return f"{os.fspath(prefix)}-{check_integer('epoch', epoch, 0):04d}.{extension}"


def _digest(path: str) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _cells(network: Module) -> dict[str, Cell]:
    """Return the cells by prefix, except any whose tensors are listed under another layer."""
    names = members(network, Tensor)
    cells = {f"{name}." if name else "": cell for name, cell in members(network, Cell).items()}
    return {
        prefix: cell
        for prefix, cell in cells.items()
        if all(prefix + name in names for name in members(cell, Tensor))
    }
