"""Tell the user how a fit is going, and how it ended."""

import math
import warnings
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext

from sklearn.exceptions import ConvergenceWarning
from tqdm import tqdm

from .._solvers.dual.problem import Outcome, Progress, Solution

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
}


class ProgressBar(tqdm):
    """Counts the problems solved, and shows the state of the one that reported last."""

    monitor_interval = 0  # tqdm's monitor is a thread that would outlive the fit

    def expect(self, n_problems: int) -> None:
        self.total += n_problems
        self.refresh()

    def on_round(self, violation: float, n_active: int) -> None:
        with self.get_lock():
            self.set_postfix_str(f"violation={violation:.2g}, active={n_active}", refresh=False)
            self.update(0)

    def on_solved(self) -> None:
        with self.get_lock():
            self.update()


def progress_bar(name: str, unit: str, verbose: bool) -> AbstractContextManager[Progress | None]:
    """A bar on standard error, or nothing."""
    return ProgressBar(desc=name, total=0, unit=unit, miniters=0) if verbose else nullcontext()


def refuse_unbounded(solutions: Sequence[Solution], C: float, largest_cost: float) -> None:
    """Raise if a solution ran off to infinity, or was on its way there."""
    for solution in solutions:
        is_finite = math.isfinite(solution.objective + solution.intercept)
        if math.isinf(C) and not (
            is_finite
            and solution.outcome in (Outcome.CERTIFIED, Outcome.STEP_LIMIT)
            and (abs(solution.beta) < largest_cost).all()
        ):
            raise ValueError(
                "C=inf allows no training error, but the data is not separable, or cannot be "
                "fitted exactly, with this kernel in float64. Use a finite C."
            )
        if not is_finite:
            raise ValueError("The solution is too large to stay finite. Rescale X, or lower C.")


def warn_if_uncertified(solutions: Sequence[Solution], tol: float) -> None:
    """One warning for all the sub-problems that ended without a certificate."""
    failed = [solution for solution in solutions if solution.outcome is not Outcome.CERTIFIED]
    if failed:
        worst = max(failed, key=lambda solution: solution.violation)
        where = f" on {len(failed)} of {len(solutions)} sub-problems" if len(solutions) > 1 else ""
        warnings.warn(
            f"The solver terminated early{where}, at a KKT violation of {worst.violation:.3g} "
            f"(tol={tol:g}), because {CAUSE_AND_CURE[worst.outcome]}.",
            ConvergenceWarning,
            stacklevel=4,
        )
