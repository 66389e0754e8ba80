import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats
from ..parallel.pool import Worker

def scan(matrix: NDArray[np.floating], worker: Worker) -> tuple[float, Floats]: ...
