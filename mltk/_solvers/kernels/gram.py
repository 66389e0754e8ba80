"""The kernel matrix among the training rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..arrays import Floats, Matrix
from ..rows import centre_row
from .error_bounds import refuse_overflow
from .kernel import Kernel
from .plan import KernelPlan


@dataclass(frozen=True)
class Gram:
    """K[i, j] = centred[i, j] + row_terms[i] + row_terms[j] + constant, among the rows of X.

    Dot products cancel far from the origin, so the solver works on centred points. That leaves a
    distance as it is, and splits the other terms off the linear kernel, which alone has a `centre`.
    """

    plan: KernelPlan
    X: Matrix
    centred: Kernel
    row_terms: Floats
    constant: float = 0.0
    centre: Matrix | None = None

    @classmethod
    def of(cls, plan: KernelPlan, X: Matrix, n_threads: int | None = None) -> Self:
        """Build it by this plan. If the kernel is precomputed, X is the matrix."""
        kernel = plan.build(X, n_threads=n_threads)
        if not plan.function.definition.is_linear:
            return cls(plan, X, kernel, np.zeros(kernel.n_targets))
        with np.errstate(over="ignore"):
            refuse_overflow(constant := float(np.sum(plan.centre**2)))
        row_terms = np.asarray(plan.sides(X)[0].points.centre_products)
        centre = centre_row(X, plan.centre) if constant else None
        return cls(plan, X, kernel, row_terms, constant, centre)

    @property
    def stored_bytes(self) -> int:
        """What it takes of the cache. A precomputed matrix does not count."""
        is_own = self.plan.is_stored and self.plan.function.name != "precomputed"
        return 8 * len(self.row_terms) ** 2 if is_own else 0
