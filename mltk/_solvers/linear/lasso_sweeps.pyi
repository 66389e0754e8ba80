from ..arrays import Floats
from ..parallel.pool import Worker
from .design import Design

def sweep_columns(
    columns: Design,
    curvatures: Floats,
    damping: Floats,
    gradient: Floats,
    w: Floats,
    x: Floats,
    goal: float,
    most_sweeps: int,
) -> float: ...
def sweep_matrix(
    hessian: Floats, slopes: Floats, x: Floats, goal: float, most_sweeps: int, worker: Worker
) -> float: ...
