"""A container that applies layers in sequence."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from .._checks import ArgumentError
from .module import Module


class Sequential(Module):
    """Layers applied one after another.

    Indexing gives a layer. Slicing gives a `Sequential` that shares those layers.

    Parameters
    ----------
    *layers : Module or callable
        Plain functions, such as `relu`, serve as layers too.

    Examples
    --------
    >>> from mltk import nn
    >>> network = Sequential(nn.Linear(4, 8), nn.relu, nn.Linear(8, 3)).initialize(0)
    >>> network([[1.0, 2.0, 3.0, 4.0]]).shape
    (1, 3)
    """

    def __init__(self, *layers: Callable[[Any], Any]) -> None:
        for position, layer in enumerate(layers):
            if not callable(layer) or isinstance(layer, type):
                raise ArgumentError(f"Layer {position}", "a Module instance or a function", layer)
        self.layers = layers

    def forward(self, x: Any) -> Any:
        """Pass `x` through every layer."""
        for layer in self.layers:
            x = layer(x)
        return x

    def __getitem__(self, key: int | slice) -> Any:
        return Sequential(*self.layers[key]) if isinstance(key, slice) else self.layers[key]

    def __iter__(self) -> Iterator[Callable[[Any], Any]]:
        return iter(self.layers)

    def __len__(self) -> int:
        return len(self.layers)

    def __repr__(self) -> str:
        names = (getattr(layer, "__name__", None) or repr(layer) for layer in self.layers)
        return f"Sequential({', '.join(names)})"

    def _children(self) -> Mapping[str, Any]:
        # The layers come first, so that they are named "0" and not "layers.0".
        return {str(position): layer for position, layer in enumerate(self.layers)} | vars(self)
