"""Solve the dual problems of kernel SVMs. `decomposition.pyx` is the outer loop.

problem, formulations     The quadratic program, and each kind of SVM as a batch of those.
solve, batch, parts       Share the problems among threads; solve a run; send some elsewhere.
decomposition, stopping   The outer loop, and when it ends. `timings` says where its time went.
state/                    The variables, their gradients, shrinking, and where to start.
block/                    Choose a working set, and optimise it by SMO and Newton steps.
fallback, interior/       When to take an interior-point round, and the round itself.
gradient_reuse            Carry K @ beta along a path of C.
"""

from .formulations import (
    c_classification,
    class_totals,
    epsilon_regression,
    largest_feasible_nu,
    nu_classification,
    nu_regression,
    one_class,
    to_unit_margin,
)
from .parts import Part, PartSolutions
from .problem import Options, Outcome, ProblemBatch, SavedProduct, Solutions
from .solve import problem_costs, runs_of, solve_all
from .timings import Timings

__all__ = [
    "Options", "Outcome", "Part", "PartSolutions", "ProblemBatch", "SavedProduct", "Solutions",
    "Timings", "c_classification", "class_totals", "epsilon_regression", "largest_feasible_nu",
    "nu_classification", "nu_regression", "one_class", "problem_costs", "runs_of", "solve_all",
    "to_unit_margin",
]  # fmt: skip
