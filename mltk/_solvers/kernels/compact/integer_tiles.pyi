from ..tiled import Tiler
from .integer_points import IntegerPoints

class IntegerTiler(Tiler):
    def __init__(
        self,
        tiler: Tiler,
        targets: IntegerPoints,
        sources: IntegerPoints,
        is_exact: bool,
        work: int,
    ) -> None: ...
