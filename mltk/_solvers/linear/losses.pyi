from typing import Any, final

from ..arrays import Floats

@final
class Losses:
    values: Floats
    shifts: Floats
    duals: Floats
    dual_changes: Floats
    curvatures: Floats
    total: float
    gap: float
    stiffness: float
    is_smoothed: bool
    def __init__(
        self, problem: Any, values: Floats, stiffness: float, multipliers: Floats | None
    ) -> None: ...
    def smooth(self, stiffness: float, multipliers: Floats | None) -> None: ...
    def distance(self) -> float: ...
    def move(self, direction: Floats, step: float) -> None: ...
    def predicted_duals(self, curvatures: Floats, changes: Floats) -> Floats: ...
    def renew(self) -> None: ...
    def best_step(
        self, direction: Floats, slope: float, curvature: float, longest: float = ...
    ) -> float: ...

def measure_losses(
    problem: Any, values: Floats, duals: Floats, scale: float = 1.0
) -> tuple[float, float]: ...
