from ..arrays import Floats
from .design import Design

class ColumnGram:
    def __init__(
        self, design: Design, shared: ColumnGram | None = None, precise: bool = True
    ) -> None: ...
    def update(self, weights: Floats) -> Floats: ...
