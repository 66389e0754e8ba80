from ..arrays import Floats
from .points import Points

class IntegerPoints:
    bits: int
    lattice: tuple[float, float] | None
    steps: Floats
    sums: Floats
    squares: Floats
    errors: Floats
    def __init__(self, points: Points, lattice: tuple[float, float] | None = None) -> None: ...
    @property
    def n_bands(self) -> int: ...
