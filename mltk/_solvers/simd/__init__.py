"""The vector loops in C, compiled once per instruction set and precision."""

from .dispatch import integer_cost

__all__ = ["integer_cost"]
