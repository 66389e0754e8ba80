"""How training ended."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Indices
from ..dual import Outcome
from ..reporting import Failure

CAUSE_AND_CURE = {
    Outcome.STEP_LIMIT: "it reached max_iter. Raise max_iter, or scale the features",
    Outcome.STALLED: "the problem is ill-conditioned. Scale the features, or lower C",
    Outcome.IMPRECISE: (
        "rounding in float64 is larger than tol. Rescale the features, lower C or raise tol"
    ),
    Outcome.COLLAPSED: (
        "the margin collapsed: at this nu the classes overlap, and the boundary is arbitrary. "
        "Raise nu, or rescale the features"
    ),
    Outcome.UNRESOLVED: (
        "the margin collapsed, or is so small that the boundary is still uncertain. "
        "Raise nu, or lower tol for a longer fit"
    ),
}


@dataclass(frozen=True)
class Report:
    """What the solver knew at the end. Each array has an entry per problem.

    Attributes
    ----------
    objective
        The dual objective as LIBSVM prints it: lower is better.
    violation, accuracy
        The KKT violation, and how far the gradients behind it may be from the truth.
    n_steps, n_bounded
        The SMO steps taken, and the support vectors that are at their bound.
    outcome
        Values of `Outcome`.
    C
        The cost. For nu-SVC, that of the C-SVC with the same boundary.
    epsilon
        The half-width of nu-SVR's tube, or zero.
    folds
        The reports of the fits behind the probabilities.
    """

    tol: float
    objective: Floats
    violation: Floats
    accuracy: Floats
    n_steps: Indices
    n_bounded: Indices
    outcome: Indices
    C: Floats
    epsilon: Floats
    folds: tuple["Report", ...] = ()

    @property
    def failure(self) -> Failure | None:
        """The worst of the problems that ended without a certificate, if there is one."""
        reports = (self, *self.folds)
        if not any(each.outcome.any() for each in reports):
            return None
        outcome, violation, accuracy = np.hstack(
            [(each.outcome, each.violation, each.accuracy) for each in reports]
        )
        failed = np.flatnonzero(outcome)
        worst = failed[violation[failed].argmax()]
        reached = f"at a KKT violation of {violation[worst]:.3g} (tol={self.tol:g})"
        if outcome[worst] == Outcome.COLLAPSED:
            reached = "without a margin"
        elif violation[worst] + 2 * accuracy[worst] < self.tol:
            reached += ", which is large beside the decision values"
        elif not float(f"{violation[worst]:.3g}") > self.tol:
            reached = (
                f"at a KKT violation of up to "
                f"{violation[worst] + 2 * accuracy[worst]:.4g} with rounding (tol={self.tol:g})"
            )
        cause = CAUSE_AND_CURE[Outcome(int(outcome[worst]))]
        return Failure.among(len(failed), len(outcome), reached, cause)
