from typing import final

from .stopping import Stopping

@final
class Fallback:
    n_rounds: int
    def __init__(self, stopping: Stopping) -> None: ...
