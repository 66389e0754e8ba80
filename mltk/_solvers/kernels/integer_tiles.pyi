from .integer_points import IntegerPoints
from .tiles import Tiler

class IntegerTiler(Tiler):
    integer_targets: IntegerPoints
    integer_sources: IntegerPoints
    is_exact: bool
    def __init__(
        self,
        tiler: Tiler,
        targets: IntegerPoints,
        sources: IntegerPoints,
        is_exact: bool,
        work: int,
    ) -> None: ...
