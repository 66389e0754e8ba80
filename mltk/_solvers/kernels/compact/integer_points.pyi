from typing import final

from ...arrays import Floats
from ..tiled import Points

@final
class IntegerPoints:
    bits: int
    steps: Floats
    sums: Floats
    squares: Floats
    errors: Floats
    def __init__(self, points: Points, lattice: tuple[float, float] | None = None) -> None: ...
    @property
    def n_bands(self) -> int: ...
