"""Random generators, made from the caller's seed or generator and never from global state."""

from numbers import Integral
from typing import Any, TypeAlias

import numpy as np

from ._checks import ArgumentError, check_integer

Seed: TypeAlias = int | np.random.Generator


def as_generator(rng: Seed | None) -> np.random.Generator:
    if isinstance(rng, np.random.Generator):
        return rng
    if isinstance(rng, Integral) and rng >= 0:
        return np.random.default_rng(rng)
    raise ArgumentError("rng", "a seed of 0 or more, or a numpy.random.Generator", rng)


def independent_generator(rng: Seed | None) -> np.random.Generator:
    """Return a generator that nothing else draws from, so that its state can be restored."""
    return np.random.Generator(np.random.PCG64(as_generator(rng).integers(2**63, size=2)))


def restored_generator(state: Any) -> np.random.Generator:
    """Rebuild an `independent_generator` from its saved ``bit_generator.state``."""
    bits = np.random.PCG64(0)
    try:
        for name in ("state", "inc"):  # NumPy 1 would silently wrap a negative value
            check_integer(name, state["state"][name], 0, 2**128 - 1)
        bits.state = state
    except (LookupError, OverflowError, TypeError, ValueError):
        raise ValueError("The saved state of a random generator is damaged.") from None
    return np.random.Generator(bits)
