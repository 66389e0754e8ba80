"""Some rows of a `Gram`, in a form that another process can multiply with any of the others."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from ..arrays import Floats, Indices, Matrix, count_bytes
from ..parallel.pool import CancelToken
from ..parallel.threads import run_jobs, useful_threads
from .binary_kernel import BinaryKernel
from .binary_rows import BinaryRows, binary_rows
from .functions import Gram, KernelFunction
from .integer_points import IntegerPoints
from .integer_tiles import IntegerTiler
from .layout import centre_of, densified_if_full, make_points, without_unused_features
from .linear_kernel import LinearKernel
from .points import Points
from .tiled_kernel import TiledKernel
from .tiles import Layout, Tiler


class IntegerForm(NamedTuple):
    """How an `IntegerTiler` rounds its points, and what an entry then costs."""

    lattice: tuple[float, float] | None
    is_exact: bool
    work: int


@dataclass(frozen=True)
class Shard:
    """Rows X, with the centre and the form of their whole `Gram`, so that its error bounds hold.

    Without a layout, its rows can be sent but not multiplied. That is so where the products cost
    no more than reading the data, as with a stored matrix or the linear kernel.
    """

    function: KernelFunction
    X: Matrix
    centre: Floats
    layout: Layout | None = None
    is_binary: bool = False
    integers: IntegerForm | None = None

    @classmethod
    def of(cls, gram: Gram) -> Self:
        """The shard of all rows. Its X lacks the features that the tiles leave out."""
        X, _ = without_unused_features(gram.X, gram.X)
        is_centred = gram.function.definition.is_shift_invariant
        centre = centre_of(X) if is_centred else np.zeros(X.shape[1])
        kernel = gram.centred
        if not isinstance(kernel, TiledKernel) or isinstance(kernel, LinearKernel):
            return cls(gram.function, X, centre)
        tiler, integers = kernel.tiler, None
        if isinstance(tiler, IntegerTiler):
            integers = IntegerForm(tiler.integer_targets.lattice, tiler.is_exact, kernel.entry_work)
        is_binary = isinstance(kernel, BinaryKernel)
        return cls(gram.function, X, centre, tiler.layout, is_binary, integers)

    def take(self, rows: Indices) -> Self:
        """The shard of some of these rows."""
        return replace(self, X=self.X[rows])

    def matmul(
        self,
        targets: Indices,
        Z: Matrix,
        weights: Floats,
        precise: bool,
        n_threads: int,
        cancel: CancelToken | None = None,
    ) -> Floats:
        """The product K(X[targets], Z) @ weights.T."""
        kernel, sources = self._kernel_with(Z), np.arange(Z.shape[0])
        [product] = run_jobs(
            lambda _, worker: kernel.matmul(worker, targets, sources, weights, precise),
            [None],
            useful_threads(n_threads, len(targets) * len(sources) * kernel.entry_work),
            cancel,
        )
        return product

    def _kernel_with(self, Z: Matrix) -> TiledKernel:
        """The same kind of kernel as the whole `Gram` has. Only Z is prepared for each call."""
        sources = self._points(Z, sparse=self.layout == Layout.INVERTED)
        tiler = self._tiler(self._targets, sources)
        if self.is_binary:
            own, other = self._binary_rows, binary_rows(self._tiler(sources, sources))
            # Rows that all equal the centre do not count as binary by themselves.
            if rows := (own[0], *other[1:]) if own and other else binary_rows(tiler):
                return BinaryKernel(tiler, *rows)
        if form := self.integers:
            rounded = self._integer_targets, IntegerPoints(sources, form.lattice)
            tiler = IntegerTiler(tiler, *rounded, form.is_exact, form.work)
        return TiledKernel(tiler)

    @cached_property
    def _integer_targets(self) -> IntegerPoints:
        return IntegerPoints(self._targets, self.integers.lattice if self.integers else None)

    @cached_property
    def _binary_rows(self) -> tuple[BinaryRows, BinaryRows, float] | None:
        return binary_rows(self._tiler(self._targets, self._targets))

    @cached_property
    def _targets(self) -> Points:
        is_dense = self.layout == Layout.DENSE
        points = self._points(densified_if_full(self.X) if is_dense else self.X, not is_dense)
        if not (self.is_binary or self.integers):
            points.keep_rounded()
        return points

    def _points(self, X: Matrix, sparse: bool) -> Points:
        definition = self.function.definition
        scale = definition.tile_form(self.function).scale
        return make_points(X, self.centre, scale, definition.measure, sparse=sparse)

    def _tiler(self, targets: Points, sources: Points) -> Tiler:
        assert self.layout is not None
        _, shape, degree, offset = self.function.definition.tile_form(self.function)
        return Tiler(targets, sources, self.layout, shape, degree, offset)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, field.name) for field in fields(self))

    def __sizeof__(self) -> int:
        return count_bytes(self.X)
