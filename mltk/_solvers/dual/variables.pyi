from .problem import Problem

class Variables:
    size: int
    n_groups: int
    beta: memoryview[float]
    gradient: memoryview[float]
    rows: memoryview[int]
    lower: memoryview[float]
    upper: memoryview[float]
    def __init__(self, capacity: int) -> None: ...
    @staticmethod
    def of(problem: Problem) -> Variables: ...
