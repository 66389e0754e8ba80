from .active_set import ActiveSet

class WorkingSet:
    def __init__(self, active: ActiveSet, capacity: int) -> None: ...
