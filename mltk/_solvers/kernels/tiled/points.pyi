from typing import final

from ...arrays import Floats, Matrix

def centred_csr(X: Floats, centre: Floats) -> Matrix: ...

@final
class Points:
    centre: Floats
    norms: memoryview[float]
    centre_products: memoryview[float]
    nonzero_counts: memoryview[int]
    def __init__(
        self,
        raw: Matrix,
        centred: Matrix,
        centre: Floats,
        scale: float,
        measure: str,
        is_sparse: bool,
    ) -> None: ...
    def keep_rounded(self) -> None: ...
