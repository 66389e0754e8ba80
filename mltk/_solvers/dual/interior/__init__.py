"""An interior-point method for the dual problem. `dual/fallback.pyx` decides when it runs."""

from .large_round import LEAST_ROUND_WORK, LargeRound, State
from .mehrotra import MAX_ITERATIONS

__all__ = ["LEAST_ROUND_WORK", "MAX_ITERATIONS", "LargeRound", "State"]
