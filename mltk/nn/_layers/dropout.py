"""Dropout."""

import numpy as np
from numpy.typing import ArrayLike

from .._checks import check_number
from .._random import independent_generator
from .._tensor import Tensor, as_float_tensor
from .module import Initializer, Module


class Dropout(Module):
    """In training mode, zero elements at random and scale the others to keep the mean.

    The layer is seeded by `Module.initialize`.

    Parameters
    ----------
    p : float, default=0.5
        The chance that an element is zeroed, below 1.
    """

    def __init__(self, p: float = 0.5) -> None:
        self.p = check_number("p", p, below=1)
        self._generator: np.random.Generator | None = None

    def forward(self, x: ArrayLike) -> Tensor:
        """Drop elements of `x`, or in inference mode return it as it is."""
        x = as_float_tensor(x)
        if not self.training or not self.p:
            return x
        if self._generator is None:
            raise RuntimeError(
                "Dropout has no seed yet. Call initialize(rng) to train, or eval() to predict."
            )
        kept = self._generator.random(x.shape, np.float32) >= self.p
        return x * np.divide(kept, 1 - self.p, dtype=x.dtype)

    def _is_uninitialized(self) -> bool:
        return self._generator is None

    def _reset_parameters(self, rng: np.random.Generator, initializer: Initializer) -> None:
        self._generator = independent_generator(rng)
