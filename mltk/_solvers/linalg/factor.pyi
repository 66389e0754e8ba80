from typing import final

from ..arrays import Floats
from ..parallel import Worker

@final
class DenseCholesky:
    def __init__(
        self, matrix: Floats, scale: float, ridge: float | Floats, worker: Worker
    ) -> None: ...
    def solve(self, right_side: Floats) -> Floats: ...
    def leave_out(self, i: int) -> None: ...
