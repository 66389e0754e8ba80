from typing import final

from ...arrays import Floats
from .matrix import Design

@final
class ColumnGram:
    def __init__(
        self, design: Design, shared: ColumnGram | None = None, precise: bool = True
    ) -> None: ...
    def update(self, weights: Floats) -> Floats: ...

def symmetric_zeros(order: int) -> Floats: ...
def row_products(design: Design, weights: Floats) -> Floats: ...
