from typing import final

@final
class Variables:
    size: int
    n_groups: int
    sums: list[float]
    state: memoryview[int]
    beta: memoryview[float]
    gradient: memoryview[float]
    rows: memoryview[int]
    lower: memoryview[float]
    upper: memoryview[float]
    def __init__(self, capacity: int) -> None: ...
    def move(self, v: int, value: float) -> None: ...
