from ..arrays import Floats
from .kernel import Kernel

class PythonKernel(Kernel):
    def __init__(
        self, magnitude: Floats, roundoff: Floats, suits_float32: bool, entry_work: int
    ) -> None: ...
