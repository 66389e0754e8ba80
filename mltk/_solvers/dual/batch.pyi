from ..arrays import Floats, Indices
from ..kernels.kernel import Kernel
from ..parallel.pool import Worker
from .problem import Batch, Settings, Solutions

class BatchSolver:
    def __init__(
        self, batch: Batch, kernel: Kernel, row_terms: Floats, solutions: Solutions
    ) -> None: ...
    def solve(
        self, problems: Indices, capacity: int, settings: Settings, worker: Worker
    ) -> None: ...
