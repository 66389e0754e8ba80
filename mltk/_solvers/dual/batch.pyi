from ..arrays import Indices
from ..kernels import Gram
from ..parallel import Worker
from .problem import Batch, Options, Resources, Solutions

class BatchSolver:
    def __init__(
        self, batch: Batch, gram: Gram, options: Options, resources: Resources, solutions: Solutions
    ) -> None: ...
    def solve(self, problems: Indices, capacity: int, worker: Worker) -> None: ...
