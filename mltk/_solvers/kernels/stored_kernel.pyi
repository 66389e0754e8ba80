from ..arrays import Floats
from .kernel import Kernel

class StoredKernel(Kernel):
    asymmetry: float
    def __init__(self, matrix: Floats) -> None: ...
