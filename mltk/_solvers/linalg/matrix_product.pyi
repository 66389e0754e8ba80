from ..arrays import Floats, Indices
from ..parallel import Worker

def subtract_product(
    worker: Worker,
    out: Floats,
    data: Floats,
    depths: Indices,
    lefts: Indices,
    rights: Indices,
    weights: Floats | None = None,
) -> None: ...
