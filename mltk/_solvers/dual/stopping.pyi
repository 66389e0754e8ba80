from typing import final

from .problem import Options

@final
class Stopping:
    n_steps: int
    def __init__(self, block: object, options: Options) -> None: ...
    def accuracy(self) -> float: ...
