"""The schedule of the method of multipliers.

Newton's method takes many short steps on a loss that is stiff for the scale of the data, and
cannot work on a kink at all. So it minimises a softer loss, whose multipliers then move to the
duals found, and the loss is stiffened. This is the proximal point method on the dual: it converges
whatever the stiffness, and faster as that grows.
"""

import numpy as np

from ...arrays import Floats
from ..design import Design

INNER_ACCURACY = 0.1
EASY_CURVATURE = 100.0  # Newton's method needs few steps up to this stiffness * cost * |x|^2
MOST_STIFFNESS = 1e9  # the stiffness is in units of one over the margin
SAMPLE_SIZE = 200
LEAST_FORCING, MOST_FORCING = 1e-4, 0.1
GROWTH = (10, 10, 4, 3, 2)  # the stiffness grows by less if the last one needed more steps


class Schedule:
    """Decides when the multipliers move, how stiff the loss is and how exact a step must be."""

    def __init__(self, first: float, last: float) -> None:
        self.stiffness, self.last = min(max(1e-300, first), last), last
        self.n_steps, self.forcing = 0, MOST_FORCING

    def note_step(self, step: float) -> None:
        """After a whole step, only the inexactness of its direction is left to reduce."""
        factor = 1 / 3 if step > 0.9 else 3
        self.forcing = min(max(factor * self.forcing, LEAST_FORCING), MOST_FORCING)

    def is_due(self, inner_error: float, distance: float) -> bool:
        """Count a step, and stiffen if the smoothed problem is solved well enough.

        It is so when its error is small beside the proximal term, `distance` (Rockafellar, 1976).
        """
        self.n_steps += 1
        if not inner_error <= INNER_ACCURACY * distance:
            return False
        growth = GROWTH[min(self.n_steps, len(GROWTH)) - 1]
        self.stiffness, self.n_steps = min(growth * self.stiffness, self.last), 0
        return True


def remaining_error(slope: float, step: float) -> float:
    """The error left by a Newton step is taken to be its gain, unless the step fell far short."""
    return -slope * step / 2 if step > 0.5 else np.inf


def easy_stiffness(design: Design, costs: Floats) -> float:
    """The stiffness at which to start, from the mean cost and a sample's median squared length."""
    [rows] = (costs != 0).nonzero()
    if not len(rows):
        return np.inf
    norms = np.sort(design.take(rows[:: 1 + len(rows) // SAMPLE_SIZE]).row_norms())
    return EASY_CURVATURE / max(float(costs.sum() / len(rows) * norms[len(norms) // 2]), 1e-300)
