from .problem import Problem

class Variables:
    size: int
    n_groups: int
    beta: memoryview[float]
    gradient: memoryview[float]
    def __init__(self, problem: Problem) -> None: ...
