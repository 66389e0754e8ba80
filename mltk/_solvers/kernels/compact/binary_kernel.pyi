from typing import final

from ..tiled import TiledKernel, Tiler
from .binary_rows import BinaryRows

@final
class BinaryKernel(TiledKernel):
    def __init__(self, tiler: Tiler, targets: BinaryRows, sources: BinaryRows) -> None: ...
