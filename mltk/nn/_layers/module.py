"""The base of all layers: finding, initializing, saving and loading their tensors."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, Self, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .._checks import (
    ArgumentError,
    Array,
    Shape,
    check_flag,
    check_float_dtype,
    check_real_array,
    check_weight_shape,
)
from .._params_file import FilePath, load_named_arrays, save_arrays
from .._random import Seed, as_generator
from .._tensor import Tensor, record
from ..init import xavier

Initializer: TypeAlias = Callable[[Shape, np.random.Generator], ArrayLike]
Member = TypeVar("Member")


class Module:
    """The base of layers and networks. A subclass sets attributes and defines `forward`.

    Tensors and modules among the attributes, also within lists, tuples and dicts, belong to the
    module. Tensors that require a gradient are its parameters; the others are saved with them.

    Attributes
    ----------
    training : bool
        Whether layers such as `Dropout` are active. True at first.
    """

    training = True

    def forward(self, *inputs: Any, **options: Any) -> Any:
        """Compute the output. Call the module itself instead of this."""
        raise NotImplementedError(f"{type(self).__name__} must define forward.")

    def __call__(self, *inputs: Any, **options: Any) -> Any:
        """Return the output of `forward`."""
        return self.forward(*inputs, **options)

    def __repr__(self) -> str:
        settings = (
            f"{name}={value!r}"
            for name, value in vars(self).items()
            if name[0] != "_"
            and name != "training"
            and isinstance(value, int | float | str | tuple | list | Module)
        )
        return f"{type(self).__name__}({', '.join(settings)})"

    def initialize(self, rng: Seed, initializer: Initializer = xavier) -> Self:
        """Draw new weights for the built-in layers, zero their biases, and seed dropout.

        Parameters
        ----------
        rng : int or numpy.random.Generator
        initializer : callable, default=init.xavier
            Takes a shape and a generator, and returns the weights.

        Returns
        -------
        self
        """
        generator = as_generator(rng)
        for layer in members(self, Module).values():
            layer._reset_parameters(generator, initializer)
        return self

    def parameters(self) -> list[Tensor]:
        """Return the tensors that require a gradient, each once."""
        return list(self.named_parameters().values())

    def named_parameters(self) -> dict[str, Tensor]:
        """Return the parameters by dotted name, such as ``"0.weight"``."""
        return {name: x for name, x in members(self, Tensor).items() if x.requires_grad}

    def train(self, mode: bool = True) -> Self:
        """Put every layer in training mode, or with False in inference mode. Return self."""
        for layer in members(self, Module).values():
            layer.training = check_flag("mode", mode)
        return self

    def eval(self) -> Self:
        """Put every layer in inference mode. Return self."""
        return self.train(False)

    def state_dict(self) -> dict[str, Array]:
        """Return a copy of every tensor's values, by dotted name."""
        return {name: x.data.copy() for name, x in members(self, Tensor).items()}

    def load_state_dict(self, state: Mapping[str, ArrayLike], prefix: str = "") -> None:
        """Copy values into the tensors. After an error, none has changed.

        Parameters
        ----------
        state : dict
            One array of the right shape for each tensor, and no others.
        prefix : str, default=""
            Use only the names that start with this, and read them without it.
        """
        tensors = {prefix + name: x for name, x in members(self, Tensor).items()}
        missing = [name for name in tensors if name not in state]
        unknown = [name for name in state if name.startswith(prefix) and name not in tensors]
        if missing or unknown:
            raise ValueError(
                f"The weights do not fit the network. Missing: {missing}. Unknown: {unknown}."
            )
        for name, x in tensors.items():
            if np.shape(state[name]) != x.shape:  # before a sparse array is made dense
                raise ValueError(f"{name} must have shape {x.shape}; got {np.shape(state[name])}.")
        values = [
            check_real_array(name, state[name]).astype(x.dtype) for name, x in tensors.items()
        ]
        for x, value in zip(tensors.values(), values, strict=True):
            x.data = value

    def save_parameters(self, path: FilePath) -> None:
        """Write `state_dict` to a .params file, atomically."""
        save_arrays(path, tensors_to_save(self))

    def load_parameters(self, path: FilePath) -> None:
        """Read a file that `save_parameters` wrote."""
        self.load_state_dict(load_named_arrays(path))

    def _children(self) -> Mapping[str, Any]:
        return vars(self)

    def _is_uninitialized(self) -> bool:
        return False

    def _reset_parameters(self, rng: np.random.Generator, initializer: Initializer) -> None:
        """Initialize this layer's own weights or generator, but not those of its children."""


class WeightedLayer(Module):
    """A built-in layer with parameters: random weights, and biases that start at zero."""

    def __setattr__(self, name: str, value: object) -> None:
        # Another shape could broadcast, and a plain array would be neither trained nor saved.
        old = vars(self).get(name)
        if isinstance(old, Tensor) and not (isinstance(value, Tensor) and value.shape == old.shape):
            raise ValueError(
                f"Only a Tensor of shape {old.shape} can replace the {name} of {self!r}. "
                f"To set its values, assign to {name}.data."
            )
        super().__setattr__(name, value)

    def _require_weights(self) -> None:
        if self._is_uninitialized():
            raise RuntimeError(
                f"{self!r} has no weights yet. Call initialize(rng) on the network, or load some."
            )

    def _is_uninitialized(self) -> bool:
        return any(map(_is_placeholder, vars(self).values()))

    def _reset_parameters(self, rng: np.random.Generator, initializer: Initializer) -> None:
        if not callable(initializer):
            raise ArgumentError("initializer", "a function, such as init.xavier", initializer)
        for name, x in vars(self).items():
            if isinstance(x, Tensor) and name.endswith("weight"):
                x.data = initializer(x.shape, rng)
            elif isinstance(x, Tensor) and name.endswith("bias"):
                x.data = np.zeros(x.shape)


def new_weight(shape: Shape, dtype: DTypeLike) -> Tensor:
    """Return a placeholder weight, which is NaN until it is initialized, loaded or assigned."""
    weight = record(np.full(check_weight_shape(shape), np.nan, check_float_dtype(dtype)))
    weight.requires_grad = True
    return weight


def new_bias(length: int, dtype: DTypeLike) -> Tensor:
    return Tensor(np.zeros(length, dtype), requires_grad=True)


def _is_placeholder(x: object) -> bool:
    return isinstance(x, Tensor) and not x._version and bool(x.size and np.isnan(x.data.flat[0]))


def initialize_missing(network: Module, rng: Seed | None, initializer: Initializer) -> None:
    """Initialize the layers that have no weights or seed yet, and leave the others as they are."""
    missing = [layer for layer in members(network, Module).values() if layer._is_uninitialized()]
    if missing:
        if rng is None:
            raise ValueError(f"{missing[0]!r} is not initialized, so rng is required.")
        generator = as_generator(rng)
        for layer in missing:
            layer._reset_parameters(generator, initializer)


def tensors_to_save(network: Module) -> dict[str, Tensor]:
    """Return the tensors by name. Raise on placeholders, which would load as NaN weights."""
    for layer in members(network, WeightedLayer).values():
        layer._require_weights()
    return members(network, Tensor)


def members(network: Module, kind: type[Member]) -> dict[str, Member]:
    """Return the members of a type by dotted name. A shared one has only its first name."""
    if not isinstance(network, Module):
        raise TypeError(f"network must be a Module; got {type(network).__name__}.")
    return {
        name: member for name, member in _traverse("", network, set()) if isinstance(member, kind)
    }


def _traverse(name: str, member: object, seen: set[int]) -> Iterator[tuple[str, object]]:
    if id(member) in seen:
        return
    seen.add(id(member))
    yield name, member
    if isinstance(member, Module):
        member = member._children()
    elif isinstance(member, list | tuple):
        member = dict(enumerate(member))
    if isinstance(member, Mapping):
        for key, child in member.items():
            yield from _traverse(f"{name}.{key}" if name else str(key), child, seen)
