from typing import final

from ..arrays import Indices
from ..kernels import Gram
from ..parallel import Worker
from .problem import Options, ProblemBatch, Resources, Solutions

@final
class BatchSolver:
    def __init__(
        self,
        batch: ProblemBatch,
        gram: Gram,
        options: Options,
        resources: Resources,
        solutions: Solutions,
    ) -> None: ...
    def solve(self, problems: Indices, capacity: int, worker: Worker) -> None: ...
