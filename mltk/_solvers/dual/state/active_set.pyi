from typing import final

from .variables import Variables

@final
class ActiveSet:
    size: int
    violation: float
    highest: list[float]
    order: memoryview[int]
    n_shrinks: int
    def __init__(self, variables: Variables) -> None: ...
    def measure(self) -> float: ...
    def threshold(self, group: int) -> float: ...
    def shrink(self) -> None: ...
