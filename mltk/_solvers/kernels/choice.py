"""Choose how a kernel is computed on given rows: its layout, its numbers and its storage."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .. import costs
from ..arrays import Matrix, count_rows
from ..rows import centre_of, few_features_in_use, renumbered
from .compact import integer_form, may_suit_integers
from .error_bounds import FLOAT64_SIZE
from .functions import KernelFunction
from .kernel import Kernel
from .plan import KernelPlan
from .tiled import layout_costs

CACHE_SHARE = 0.5  # a computed matrix may take this share of the cache, and blocks get the rest
CHEAP_MATRIX_BYTES = 32 << 20  # this limit applies unless the entries are costly
# A problem of m rows typically asks for SMALL_PASSES * m columns, in a few blocks that hold all of
# it, or else for FIRST_COLUMNS + SUPPORT_PASSES * m, a few per support vector.
SMALL_PASSES, FIRST_COLUMNS, SUPPORT_PASSES = 6, 800, 0.5


class Usage(NamedTuple):
    """What a kernel matrix is for. `n_fits` adds up all its training in plain fits, if any."""

    n_fits: float = 1
    n_classes: int = 1
    spare_bytes: float = 0
    allows_float32: bool = True

    def problem_size(self, n_rows: int) -> float:
        """The rows in a typical problem."""
        return n_rows * min(1, 2 / self.n_classes)


FOR_VALUES = Usage(n_fits=0, allows_float32=False)
FOR_LABELS = Usage(n_fits=0)


def choose(
    function: KernelFunction, X: Matrix, usage: Usage, Z: Matrix | None = None
) -> KernelPlan:
    """The cheapest plan for the kernel between the targets X and the sources Z, by default X."""
    definition, is_for_training = function.definition, usage.n_fits > 0
    if definition.is_given:
        fits = 8 * count_rows(X) ** 2 <= usage.spare_bytes
        return KernelPlan(function, is_stored=fits or not function.call)

    Z = X if Z is None else Z
    features = few_features_in_use(X, Z)
    narrow_X = X if features is None else renumbered(X, features)
    narrow_Z = narrow_X if Z is X else Z if features is None else renumbered(Z, features)
    is_centred = definition.is_shift_invariant or (definition.is_linear and is_for_training)
    centre = centre_of(narrow_Z) if is_centred else np.zeros(narrow_Z.shape[1])
    works = layout_costs(narrow_X, centre)
    layout = min(works, key=works.__getitem__)
    plan = KernelPlan(
        function, False, is_for_training, usage.allows_float32, features, centre, layout
    )

    targets, sources = sides = plan.sides(X, Z)

    def uses_float32() -> bool:
        is_small = is_for_training and usage.problem_size(X.shape[0]) <= FLOAT64_SIZE
        return usage.allows_float32 and not is_small and plan.bounds(*sides).suits_float32

    if definition.tile_form(function).shape == "exp2" and targets.matches(sources):
        plan = replace(plan, is_binary=True)
    elif (
        definition.measure == "distance"
        and function.gamma > 0
        and may_suit_integers([each.points for each in sides], len(centre))
    ):
        integers = integer_form(
            narrow_X,
            narrow_Z,
            works[layout],
            is_for_training,
            uses_float32,
            lambda lattice: [each.integers(lattice) for each in sides],
        )
        plan = replace(plan, integers=integers)

    fits = 8 * X.shape[0] ** 2 <= CACHE_SHARE * usage.spare_bytes
    if fits and _is_worth_storing(plan, plan.for_products().tiled(*sides), usage):
        return replace(plan, is_stored=True)
    return plan


def _is_worth_storing(plan: KernelPlan, kernel: Kernel, usage: Usage) -> bool:
    """Whether the whole matrix costs less than computing entries as they are needed."""
    n, work = kernel.n_targets, kernel.entry_work
    if work <= costs.COSTLY_ENTRY and 8 * n * n > CHEAP_MATRIX_BYTES:
        return False
    n_problems, size = max(1, math.comb(usage.n_classes, 2)), usage.problem_size(n)
    support_columns = SUPPORT_PASSES * size if kernel.sums_entries else 0
    entries = size * min(SMALL_PASSES * size, FIRST_COLUMNS + support_columns)
    saving = costs.PACK_PROBLEM + entries * (work - costs.READ_ENTRY)
    return usage.n_fits * n_problems * saving > plan.storing_work(kernel)
