from ...arrays import Floats
from ...parallel import Worker
from ..design import Design

def sweep_columns(
    model: object,
    columns: Design,
    curvatures: Floats,
    diagonal: Floats,
    pull: Floats,
    x: Floats,
    n_sweeps: int,
) -> None: ...
def sweep_matrix(
    hessian: Floats, slopes: Floats, x: Floats, goal: float, most_sweeps: int, worker: Worker
) -> float: ...
