from ...arrays import Floats
from ...parallel import Worker
from .tiled_kernel import TiledKernel

def whole_matrix(kernel: TiledKernel, worker: Worker) -> Floats: ...
