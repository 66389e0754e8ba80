from typing import final

from .tiled_kernel import TiledKernel

@final
class LinearKernel(TiledKernel): ...
