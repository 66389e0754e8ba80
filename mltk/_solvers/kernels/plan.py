"""A plan of how to compute a kernel, from which training, prediction and Dask all build."""

from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from .. import costs
from ..arrays import Floats, Indices, Matrix
from ..parallel import run_job
from ..rows import densified_if_full, renumbered
from .compact import (
    BinaryKernel,
    BinaryRows,
    IntegerForm,
    IntegerPoints,
    IntegerTiler,
    Lattice,
    as_binary,
    integer_bounds,
)
from .error_bounds import ErrorBounds, refuse_overflow, stored_bounds
from .functions import KernelFunction
from .held import CallableKernel, StoredKernel, given_kernel
from .kernel import Kernel
from .tiled import (
    Layout,
    LinearKernel,
    TiledKernel,
    Tiler,
    compute_matrix,
    make_points,
    sum_roundings,
)


@dataclass(frozen=True)
class KernelPlan:
    """The choices that `choose` made. Any of the rows that it saw can be built into a kernel.

    Attributes
    ----------
    is_stored
        Whether the whole matrix is computed at once, or was given.
    is_for_training
        Whether the same targets serve many products, and so are worth converting beforehand.
    has_bounds
        Whether kernels bound their rounding, which any use of float32 needs.
    features, centre, layout
        The columns in use, unless that is all; the point taken from all rows; the tiles' layout.
    is_binary, integers
        The form of the numbers. Without either, they are floats.
    _last_sides
        A cache, which `replace` shares. Rows that `choose` has prepared are not prepared again.
    """

    function: KernelFunction
    is_stored: bool = False
    is_for_training: bool = True
    has_bounds: bool = True
    features: Indices | None = None
    centre: Floats = field(default_factory=partial(np.zeros, 0))
    layout: Layout = Layout.DENSE
    is_binary: bool = False
    integers: IntegerForm | None = None
    _last_sides: dict[bool, "Side"] = field(default_factory=dict, repr=False)

    def build(self, X: Matrix, Z: Matrix | None = None, n_threads: int | None = None) -> Kernel:
        """The kernel between the targets X and the sources Z, which default to X."""
        function = self.function
        if function.call and not self.is_stored:
            return CallableKernel(function, X)
        if function.call:
            K = function.call_on(X, X, checks_values=False)
            return given_kernel(K, "The kernel's result", n_threads)
        if function.definition.is_given:
            return given_kernel(X, "Input X", n_threads)
        targets, sources = self.sides(X, Z)
        kernel = self.tiled(targets, sources)
        if self.is_stored:
            matrix = run_job(partial(compute_matrix, kernel), n_threads, self.storing_work(kernel))
            return StoredKernel(matrix, stored_bounds(kernel.bounds.magnitude))
        has_float_products = kernel.sums_entries and not (self.is_binary or self.integers)
        may_use_float32 = kernel.suits_float32 or not self.has_bounds
        if self.is_for_training and has_float_products and may_use_float32:
            targets.points.keep_rounded()
        return kernel

    def for_products(self) -> Self:
        """The plan for some of the same rows, whose products are within the bounds of all."""
        return replace(self, has_bounds=False, _last_sides={})

    def sides(self, X: Matrix, Z: Matrix | None = None) -> tuple["Side", "Side"]:
        """The targets and the sources. Those of the last call are not prepared again."""

        def side(rows: Matrix, is_target: bool) -> Side:
            found = self._last_sides.get(is_target)
            if found is None or found.X is not rows:
                found = self._last_sides[is_target] = Side(self, rows, is_target)
            return found

        targets = side(X, True)
        return targets, targets if Z is None or Z is X else side(Z, False)

    def tiled(self, targets: "Side", sources: "Side") -> TiledKernel:
        """The kernel that computes its entries as they are needed."""
        definition = self.function.definition
        _, shape, degree, offset = definition.tile_form(self.function)
        tiler = Tiler(targets.points, sources.points, self.layout, shape, degree, offset)
        # A few rows that all equal the centre do not match, and take the usual tiles.
        if self.is_binary and targets.binary and sources.binary and targets.matches(sources):
            return BinaryKernel(tiler, targets.binary, sources.binary)
        if self.integers:
            lattice, is_exact, work = self.integers
            rounded = targets.integers(lattice), sources.integers(lattice)
            tiler = IntegerTiler(tiler, *rounded, is_exact, work)
        kind = LinearKernel if definition.is_linear and self.is_for_training else TiledKernel
        return kind(tiler, self.bounds(targets, sources) if self.has_bounds else None)

    def bounds(self, targets: "Side", sources: "Side") -> ErrorBounds:
        """The sources' magnitude and the targets' roundoff."""
        sides, definition = list(dict.fromkeys([targets, sources])), self.function.definition
        norms = np.concatenate([each.points.norms for each in sides])
        counts = np.concatenate([each.points.nonzero_counts for each in sides], dtype=float)
        counts = sum_roundings(self.layout, len(self.centre), counts)
        with np.errstate(over="ignore", invalid="ignore"):
            bounds = definition.error_bounds(norms, counts, definition.tile_form(self.function))
            if self.is_for_training:
                refuse_overflow(bounds.magnitude**2)
        if self.integers:
            rounded = [each.integers(self.integers.lattice) for each in sides]
            bounds = integer_bounds(bounds, rounded)
        return bounds.between(targets.X.shape[0], sources.X.shape[0])

    def storing_work(self, kernel: Kernel) -> float:
        """Dense points need one triangle in float64, unless cheaper tiles give both."""
        argument_work = min(max(0, kernel.precise_entry_work - costs.FUNCTION), len(self.centre))
        return kernel.n_targets**2 * (argument_work + costs.WRITE_ENTRY)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_last_sides": {}}


class Side:
    """The rows on one side of a kernel matrix, in each form that a plan may ask for."""

    def __init__(self, plan: KernelPlan, X: Matrix, is_target: bool) -> None:
        self.X, definition = X, plan.function.definition
        rows = X if plan.features is None else renumbered(X, plan.features)
        is_sparse = plan.layout != Layout.DENSE if is_target else plan.layout == Layout.INVERTED
        if plan.is_for_training and is_target and not is_sparse:
            rows = densified_if_full(rows)
        scale = definition.tile_form(plan.function).scale
        self.points = make_points(rows, plan.centre, scale, definition.measure, sparse=is_sparse)
        refuse_overflow(self.points.norms)
        self._integers: dict[Lattice | None, IntegerPoints] = {}

    @cached_property
    def binary(self) -> BinaryRows | None:
        """The rows as lists of features, if they are binary."""
        return as_binary(self.points)

    def matches(self, other: "Side") -> bool:
        """Whether these rows and the other's are binary together."""
        return self.binary is not None and self.binary.match(other.binary)

    def integers(self, lattice: Lattice | None) -> IntegerPoints:
        """The rows as integers of 8 bits on the lattice or, without one, of 16 bits."""
        if lattice not in self._integers:
            self._integers = {lattice: IntegerPoints(self.points, lattice)}
        return self._integers[lattice]
