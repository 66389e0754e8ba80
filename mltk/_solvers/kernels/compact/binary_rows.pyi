from typing import final

from ..tiled import Points

@final
class BinaryRows:
    def match(self, other: BinaryRows | None) -> bool: ...

def as_binary(points: Points) -> BinaryRows | None: ...
