from .binary_rows import BinaryRows
from .tiled_kernel import TiledKernel
from .tiles import Tiler

class BinaryKernel(TiledKernel):
    def __init__(
        self, tiler: Tiler, targets: BinaryRows, sources: BinaryRows, exponent: float
    ) -> None: ...
