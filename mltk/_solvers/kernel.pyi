import numpy as np
from numpy.typing import NDArray

from .problem import Floats, Indices
from .team import Worker
from .tiles import Tiler

class Kernel:
    tiler: Tiler
    magnitude: memoryview[float]
    roundoff: memoryview[float]
    suits_float32: bool
    entry_work: int
    def __init__(
        self,
        tiler: Tiler,
        magnitude: Floats | None = None,
        roundoff: Floats | None = None,
        suits_float32: bool = False,
    ) -> None: ...
    def block(
        self, worker: Worker, rows: Indices, precise: bool = True
    ) -> NDArray[np.floating]: ...
    def times(
        self, worker: Worker, sources: Indices, weights: Floats, precise: bool = True
    ) -> Floats: ...
