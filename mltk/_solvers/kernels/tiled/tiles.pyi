from enum import IntEnum

from ...arrays import Floats
from .points import Points

class Layout(IntEnum):
    DENSE = 0
    SPARSE = 1
    INVERTED = 2

def sum_roundings(layout: Layout, n_features: int, nonzero_counts: Floats) -> Floats: ...

class Tiler:
    targets: Points
    sources: Points
    layout: Layout
    work: int
    precise_work: int
    def __init__(
        self,
        targets: Points,
        sources: Points,
        layout: Layout,
        shape: str,
        degree: int,
        offset: float,
    ) -> None: ...
