class MemoryBudget:
    limit: int
    peak: int
    def __init__(self, limit: int) -> None: ...
