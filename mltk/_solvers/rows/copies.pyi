import numpy as np
from numpy.typing import NDArray

from ..arrays import Matrix

def row_hashes(X: Matrix, n_values: int = -1) -> NDArray[np.uint64]: ...
