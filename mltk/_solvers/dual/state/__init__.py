"""The variables of one problem, their gradients, shrinking, and where to start."""

from .active_set import ActiveSet
from .gradient import Gradient
from .variables import Variables

__all__ = ["ActiveSet", "Gradient", "Variables"]
