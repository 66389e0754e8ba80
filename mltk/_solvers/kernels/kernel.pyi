import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Indices
from ..parallel import Worker
from .error_bounds import ErrorBounds

class Kernel:
    n_targets: int
    n_sources: int
    magnitude: memoryview[float]
    roundoff: memoryview[float]
    suits_float32: bool
    bounds: ErrorBounds
    entry_work: int
    precise_entry_work: int
    sums_entries: bool
    computes_products: bool
    def block(
        self, worker: Worker, rows: Indices, precise: bool = True, columns: Indices | None = None
    ) -> NDArray[np.floating]: ...
    def fill_padded(
        self, worker: Worker, rows: Indices, columns: Indices, out: NDArray[np.floating]
    ) -> None: ...
    def matmul(
        self,
        worker: Worker,
        targets: Indices,
        sources: Indices,
        weights: Floats,
        precise: bool = True,
    ) -> Floats: ...
