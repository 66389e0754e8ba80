"""The figures of a comparison, and what they add up to."""

import math
from dataclasses import dataclass

# LIBSVM stops on float32 kernel values, so in float64 it often ends a little above tol.
VIOLATION_SLACK = 2.0
OBJECTIVE_ROUNDING = 1e-12
SOLVERS = ("mltk", "libsvm")
NAMES = {"mltk": "mltk", "libsvm": "LIBSVM"}


@dataclass(frozen=True, repr=False, kw_only=True)
class Comparison:
    """The result of `compare_with_libsvm`. It prints as a table with a verdict.

    Each dict has the keys "mltk" and "libsvm".

    Attributes
    ----------
    fit_time, predict_time : dict of float
        Seconds, from one run each.
    objective : dict of float
        The dual objective, summed over class pairs. Lower is nearer the optimum. For `NuSVC` it
        is taken before the solution is scaled to a margin of one.
    kkt_violation : dict of float
        The largest violation of the optimality conditions, the intercept's included.
    n_support : dict of int
        The number of support vectors.
    n_common_support : int
        The rows that are support vectors of both.
    decision_gap : float
        The largest difference between decision values, over all class pairs.
    allowed_gap : float
        The most that `decision_gap` may be: ``sqrt(tol)`` times the size of the decision values.
    equal_predictions : float
        The share of equal predictions. In regression, of those within `allowed_gap`.
    tol : float
        The tolerance that both solvers were given.
    """

    fit_time: dict[str, float]
    predict_time: dict[str, float]
    objective: dict[str, float]
    kkt_violation: dict[str, float]
    n_support: dict[str, int]
    n_common_support: int
    decision_gap: float
    allowed_gap: float
    equal_predictions: float
    tol: float

    @property
    def agree(self) -> bool:
        """Whether both violations are at most ``2 * tol``, and the decision gap is allowed."""
        return not self._faults()

    @property
    def nearer(self) -> str | None:
        """The solver with the lower objective or, if they are level, the only one within `tol`.

        It is "mltk", "libsvm" or None.
        """
        if not math.isclose(*self.objective.values(), rel_tol=OBJECTIVE_ROUNDING):
            return min(SOLVERS, key=self.objective.__getitem__)
        within = list(filter(self._is_within_tol, SOLVERS))
        return within[0] if len(within) == 1 else None

    @property
    def verdict(self) -> str:
        """`agree` and `nearer` in words, with the reasons for a disagreement."""
        if self.agree:
            return f"mltk and LIBSVM agree within the tolerance, {self.tol:g}."
        nearer = NAMES[self.nearer] if self.nearer else "Neither"
        return (
            f"mltk and LIBSVM disagree: {', and '.join(self._faults())}. "
            f"{nearer} is nearer the optimum."
        )

    def _is_within_tol(self, solver: str) -> bool:
        return self.kkt_violation[solver] <= VIOLATION_SLACK * self.tol

    def _faults(self) -> list[str]:
        faults = [
            f"{NAMES[solver]} misses the tolerance of {self.tol:g}"
            for solver in SOLVERS
            if not self._is_within_tol(solver)
        ]
        if not self.decision_gap <= self.allowed_gap:
            faults.append(f"their decision values differ by more than {self.allowed_gap:.2g}")
        return faults

    def __repr__(self) -> str:
        def row(title: str, figures: dict[str, float] | dict[str, int], form: str) -> str:
            return f"{title:24}" + "".join(f"{figures[solver]:>18{form}}" for solver in SOLVERS)

        # Rounded down, so that 100% means all.
        share = math.floor(round(self.equal_predictions * 1e4, 8)) / 1e4
        lines = [
            f"{'':24}" + "".join(f"{NAMES[solver]:>18}" for solver in SOLVERS),
            row("fit (s)", self.fit_time, ".3f"),
            row("predict (s)", self.predict_time, ".3f"),
            row("dual objective", self.objective, ".10g"),
            row("KKT violation", self.kkt_violation, ".2e"),
            row("support vectors", self.n_support, "d"),
            f"{'  in common':24}{self.n_common_support:>18}",
            f"{'largest decision gap':24}{self.decision_gap:>18.2e}",
            f"{'equal predictions':24}{share:>18.2%}",
            self.verdict,
        ]
        return "\n".join(lines)
