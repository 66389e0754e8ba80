from ..error_bounds import ErrorBounds
from ..kernel import Kernel
from .tiles import Tiler

class TiledKernel(Kernel):
    tiler: Tiler
    def __init__(self, tiler: Tiler, bounds: ErrorBounds | None = None) -> None: ...
