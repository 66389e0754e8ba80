from .error_bounds import ErrorBounds
from .kernel import Kernel

class PythonKernel(Kernel):
    def __init__(self, bounds: ErrorBounds, entry_work: int) -> None: ...
