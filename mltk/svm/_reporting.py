"""Tell the user how a fit ended."""

import warnings
from collections.abc import Sequence

from sklearn.exceptions import ConvergenceWarning

from .._solvers.problem import Outcome, Solution

CAUSE_AND_CURE = {
    Outcome.STEP_LIMIT: "it reached max_iter. Raise max_iter, or scale the features",
    Outcome.STALLED: "the problem is ill-conditioned. Scale the features, or lower C",
    Outcome.IMPRECISE: (
        "rounding in float64 is larger than tol. Rescale the features, lower C or raise tol"
    ),
}


def warn_if_uncertified(solutions: Sequence[Solution], tol: float) -> None:
    """One warning for all the sub-problems that ended without a certificate."""
    failed = [solution for solution in solutions if solution.outcome is not Outcome.CERTIFIED]
    if failed:
        worst = max(failed, key=lambda solution: solution.violation)
        where = f" on {len(failed)} of {len(solutions)} class pairs" if len(solutions) > 1 else ""
        warnings.warn(
            f"The solver terminated early{where}, at a KKT violation of {worst.violation:.3g} "
            f"(tol={tol:g}), because {CAUSE_AND_CURE[worst.outcome]}.",
            ConvergenceWarning,
            stacklevel=3,
        )


def summary(solutions: Sequence[Solution], n_support: int) -> str:
    """The line that `verbose` prints."""
    return (
        f"[mltk] {sum(solution.n_steps for solution in solutions)} pair steps, "
        f"{n_support} support vectors, "
        f"KKT violation {max(solution.violation for solution in solutions):.3g}"
    )
