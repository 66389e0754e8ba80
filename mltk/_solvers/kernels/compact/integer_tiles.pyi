from typing import final

from ..tiled import Tiler
from .integer_points import IntegerPoints

@final
class IntegerTiler(Tiler):
    def __init__(
        self,
        tiler: Tiler,
        targets: IntegerPoints,
        sources: IntegerPoints,
        is_exact: bool,
        work: int,
    ) -> None: ...
