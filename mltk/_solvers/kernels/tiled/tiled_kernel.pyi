from ...arrays import Floats
from ..kernel import Kernel
from .tiles import Tiler

class TiledKernel(Kernel):
    tiler: Tiler
    def __init__(
        self,
        tiler: Tiler,
        magnitude: Floats | None = None,
        roundoff: Floats | None = None,
        suits_float32: bool = False,
    ) -> None: ...
