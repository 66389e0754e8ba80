from ..tiled import TiledKernel, Tiler
from .binary_rows import BinaryRows

class BinaryKernel(TiledKernel):
    def __init__(self, tiler: Tiler, targets: BinaryRows, sources: BinaryRows) -> None: ...
