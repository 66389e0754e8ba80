from typing import final

from ...arrays import Floats
from ..problem import LinearProblem

@final
class DualSweeps:
    n_active: int
    duals: Floats
    def __init__(self, problem: LinearProblem, duals: Floats) -> None: ...
    @property
    def weights(self) -> Floats: ...
    def unshrink(self) -> None: ...
    def sweep(self) -> tuple[float, float]: ...
