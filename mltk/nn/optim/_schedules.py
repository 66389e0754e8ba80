"""Learning-rate schedules. Each maps the number of a step, from 1, to a factor on the rate."""

import math
from collections.abc import Callable, Iterable

from .._checks import ArgumentError, check_integer, check_number, check_positive


class StepSchedule:
    """Multiply the rate by `gamma` after every `step_size` steps.

    Parameters
    ----------
    step_size : int
        With 1, the decay is exponential.
    gamma : float, default=0.1
    """

    def __init__(self, step_size: int, gamma: float = 0.1) -> None:
        self.step_size = check_integer("step_size", step_size)
        self.gamma = check_positive("gamma", gamma)

    def __call__(self, step: int) -> float:
        """Return the factor for a step."""
        return self.gamma ** ((step - 1) // self.step_size)


class MultiStepSchedule:
    """Multiply the rate by `gamma` after each of the given steps.

    Parameters
    ----------
    milestones : iterable of int
    gamma : float, default=0.1
    """

    def __init__(self, milestones: Iterable[int], gamma: float = 0.1) -> None:
        if not isinstance(milestones, Iterable):
            raise ArgumentError("milestones", "a list of steps", milestones)
        self.milestones = tuple(check_integer("Each milestone", step) for step in milestones)
        self.gamma = check_positive("gamma", gamma)

    def __call__(self, step: int) -> float:
        """Return the factor for a step."""
        return self.gamma ** sum(step > milestone for milestone in self.milestones)


class CosineSchedule:
    """Lower the rate along half a cosine, and then hold it.

    Parameters
    ----------
    steps : int
        The length of the descent.
    final : float, default=0
        The factor after it.
    """

    def __init__(self, steps: int, final: float = 0) -> None:
        self.steps = check_integer("steps", steps)
        self.final = check_number("final", final)

    def __call__(self, step: int) -> float:
        """Return the factor for a step."""
        height = (1 + math.cos(math.pi * min((step - 1) / self.steps, 1))) / 2
        return self.final + (1 - self.final) * height


class WarmupSchedule:
    """Raise the rate linearly to its full value, and then follow another schedule.

    Parameters
    ----------
    steps : int
        The step at which the factor reaches 1.
    then : callable, optional
        The schedule that starts after it. By default the rate stays constant.
    """

    def __init__(self, steps: int, then: Callable[[int], float] | None = None) -> None:
        self.steps = check_integer("steps", steps)
        if then is not None and not callable(then):
            raise ArgumentError("then", "a schedule", then)
        self.then = then

    def __call__(self, step: int) -> float:
        """Return the factor for a step."""
        if step <= self.steps:
            return step / self.steps
        return 1.0 if self.then is None else self.then(step - self.steps)
