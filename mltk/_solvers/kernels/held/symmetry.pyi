import numpy as np
from numpy.typing import NDArray

from ...arrays import Floats
from ...parallel import Worker

def scan(matrix: NDArray[np.floating], worker: Worker) -> tuple[float, Floats]: ...
