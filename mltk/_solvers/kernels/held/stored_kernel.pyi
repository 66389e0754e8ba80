from typing import final

import numpy as np
from numpy.typing import NDArray

from ..error_bounds import ErrorBounds
from ..kernel import Kernel

@final
class StoredKernel(Kernel):
    def __init__(
        self, matrix: NDArray[np.floating], bounds: ErrorBounds, is_symmetric: bool = True
    ) -> None: ...
