from typing import final

from ..kernels import Kernel
from ..parallel import Worker
from .fallback import Fallback
from .problem import Options, Resources
from .state import ActiveSet, Gradient, Variables
from .stopping import Stopping

@final
class Solver:
    variables: Variables
    active: ActiveSet
    gradient: Gradient
    stopping: Stopping
    fallback: Fallback
    is_support_known: bool
    def __init__(
        self, capacity: int, kernel: Kernel, options: Options, resources: Resources, worker: Worker
    ) -> None: ...
    def reset(self, least_scale: float, most_scale: float) -> None: ...
    def solve(self) -> int: ...
    def optimise_until(self, goal: float) -> int: ...
    def take_round(self) -> int: ...
