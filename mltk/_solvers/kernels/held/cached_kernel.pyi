from typing import final

from ..kernel import Kernel

def cache_bytes_for(kernel: Kernel, n_rows: int, most_bytes: int) -> int: ...

@final
class CachedKernel(Kernel):
    n_slots: int
    capacity: int
    def __init__(self, inner: Kernel, most_rows: int, n_bytes: int) -> None: ...
