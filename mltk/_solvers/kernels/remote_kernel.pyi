from collections.abc import Callable

from ..arrays import Floats, Indices
from .kernel import Kernel

class RemoteKernel(Kernel):
    def __init__(
        self,
        local: Kernel,
        multiply: Callable[[Indices, Indices, Floats, bool, Callable[[], None]], Floats | None],
        least_work: float,
    ) -> None: ...
