from ..arrays import Floats
from ..parallel.pool import Worker
from .tiled_kernel import TiledKernel

def whole_matrix(kernel: TiledKernel, worker: Worker) -> Floats: ...
