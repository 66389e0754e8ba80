from ..parallel.budget import MemoryBudget
from .gradient import Gradient

class Block:
    def __init__(self, gradient: Gradient, budget: MemoryBudget) -> None: ...
