from ..kernels.kernel import Kernel
from ..parallel.pool import Worker
from .active_set import ActiveSet
from .fallback import Fallback
from .gradient import Gradient
from .problem import Outcome, Problem, Settings
from .variables import Variables

class Solver:
    variables: Variables
    active: ActiveSet
    gradient: Gradient
    fallback: Fallback
    n_steps: int
    accuracy: float
    def __init__(
        self, problem: Problem | int, kernel: Kernel, settings: Settings, worker: Worker
    ) -> None: ...
    def run(self) -> Outcome: ...
    def optimise_until(self, goal: float) -> int: ...
    def take_round(self) -> int: ...
