import numpy as np
from numpy.typing import NDArray

from ...arrays import Floats
from ..kernel import Kernel

class StoredKernel(Kernel):
    def __init__(
        self,
        matrix: NDArray[np.floating],
        magnitude: Floats,
        roundoff: Floats,
        suits_float32: bool,
        is_symmetric: bool = True,
    ) -> None: ...
