from .kernel import Kernel
from .problem import Floats

class StoredKernel(Kernel):
    asymmetry: float
    def __init__(self, matrix: Floats) -> None: ...
