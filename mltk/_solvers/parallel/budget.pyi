from contextlib import AbstractContextManager
from typing import final

from .pool import Worker

@final
class MemoryBudget:
    limit: int
    peak: int
    def __init__(self, limit: int) -> None: ...
    def held(self, n_bytes: int, worker: Worker) -> AbstractContextManager[None]: ...
