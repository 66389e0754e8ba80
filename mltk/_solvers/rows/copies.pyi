import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Indices, Matrix

def row_hashes(X: Matrix, rows: Indices | None = None) -> NDArray[np.uint64]: ...
def first_copies(X: Matrix, rows: Indices, y: Floats) -> Indices: ...
