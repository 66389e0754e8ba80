from ...arrays import Floats
from ...parallel import Worker
from .tiled_kernel import TiledKernel

def compute_matrix(kernel: TiledKernel, worker: Worker) -> Floats: ...
