"""Every kernel function, declared once in `KERNELS`, and its kernel matrix on given data."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from ..arrays import Floats, Matrix, count_rows
from .binary_kernel import BinaryKernel
from .binary_rows import binary_rows
from .error_bounds import (
    FLOAT64_SIZE,
    ErrorBounds,
    TileForm,
    distance_bounds,
    integer_bounds,
    power_bounds,
    rbf_bounds,
    refuse_overflow,
    tanh_bounds,
)
from .integers import integer_tiler
from .kernel import Kernel
from .layout import (
    centre_of,
    centre_row,
    choose_layout,
    densified_if_full,
    make_points,
    without_unused_features,
)
from .linear_kernel import LinearKernel
from .storing import Usage, given_kernel, is_worth_storing, stored_copy
from .tiled_kernel import TiledKernel
from .tiles import Layout, Tiler

NO_STORING = Usage()


class KernelDefinition(NamedTuple):
    """Everything that is particular to one kernel.

    Attributes
    ----------
    parameters
        Those of degree, gamma and coef0 that it uses, in the order of LIBSVM's files.
    libsvm_name
        Its name in those files, or None if they cannot hold it.
    measure
        What it is a function of: a dot "product", a squared Euclidean "distance", the "manhattan"
        or the "chi2" distance, or values "given" by users.
    formula
        Its values for such measures, in NumPy.
    tile_form, error_bounds
        The same function as the tiles compute it, and the bounds on their rounding.
    """

    parameters: tuple[str, ...]
    libsvm_name: str | None
    measure: str
    formula: Callable[["KernelFunction", Floats], Floats] = lambda k, values: values
    tile_form: Callable[["KernelFunction"], TileForm] = lambda k: TileForm(1.0, "power", 1)
    error_bounds: Callable[[Floats, Floats, TileForm], ErrorBounds] = power_bounds

    @property
    def needs_non_negative(self) -> bool:
        """Whether it is defined only for rows without negative values."""
        return self.measure == "chi2"

    @property
    def is_shift_invariant(self) -> bool:
        """Whether adding one point to all rows leaves its values as they are."""
        return self.measure in ("distance", "manhattan")


def _decay_with(measure: str) -> KernelDefinition:
    """exp(-gamma * distance), for a distance that grows in proportion to the points."""
    return KernelDefinition(
        ("gamma",),
        None,
        measure,
        lambda k, distances: np.exp(-k.gamma * distances),
        lambda k: TileForm(k.gamma * (2 / math.log(2)), "exp2"),
        distance_bounds,
    )


KERNELS = {
    "linear": KernelDefinition((), "linear", "product"),
    "poly": KernelDefinition(
        ("degree", "gamma", "coef0"),
        "polynomial",
        "product",
        lambda k, products: (k.gamma * products + k.coef0) ** k.degree,
        lambda k: TileForm(math.sqrt(k.gamma), "power", k.degree, k.coef0),
        power_bounds,
    ),
    "rbf": KernelDefinition(
        ("gamma",),
        "rbf",
        "distance",
        lambda k, distances: np.exp(-k.gamma * distances),
        lambda k: TileForm(math.sqrt(k.gamma) * math.sqrt(2 / math.log(2)), "exp2"),
        rbf_bounds,
    ),
    "sigmoid": KernelDefinition(
        ("gamma", "coef0"),
        "sigmoid",
        "product",
        lambda k, products: np.tanh(k.gamma * products + k.coef0),
        lambda k: TileForm(math.sqrt(k.gamma), "tanh", 0, k.coef0),
        tanh_bounds,
    ),
    "laplacian": _decay_with("manhattan"),
    "chi2": _decay_with("chi2"),
    "precomputed": KernelDefinition((), "precomputed", "given"),
    "callable": KernelDefinition((), None, "given"),
}


@dataclass(frozen=True)
class Gram:
    """The kernel matrix among the training rows X, computed on demand or held in `stored_bytes`.

    K[i, j] = centred[i, j] + row_terms[i] + row_terms[j] + constant. Dot products cancel far from
    the origin, so the solver works on centred points. That leaves a distance as it is, and splits
    the other terms off the linear kernel, which alone has a `centre`.
    """

    function: "KernelFunction"
    X: Matrix
    centred: Kernel
    row_terms: Floats
    constant: float = 0.0
    centre: Matrix | None = None
    stored_bytes: int = 0  # of `Usage.cache_bytes`

    @property
    def entry_work(self) -> int:
        """Roughly, the multiply-adds in one entry."""
        return self.centred.entry_work


@dataclass(frozen=True)
class KernelFunction:
    """A kernel of `KERNELS`, with its parameters.

    A "callable" one is `call(X, Z)` on sequences of any objects, which `take_rows` can index.
    """

    name: str
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 0.0
    call: Callable[[Any, Any], Any] | None = None
    take_rows: Callable[[Any, Any], Any] = operator.getitem

    @property
    def definition(self) -> KernelDefinition:
        """Its entry in `KERNELS`."""
        return KERNELS[self.name]

    def evaluate(self, measures: Floats) -> Floats:
        """The kernel values for these dot products or distances."""
        return self.definition.formula(self, measures)

    def gram(self, X: Matrix, usage: Usage = NO_STORING) -> Gram:
        """The kernel among the rows of X, to train on. If it is precomputed, X is the matrix."""
        if self.definition.measure == "given":
            K, name = (self._call(X, X), "The kernel's result") if self.call else (X, "Input X")
            return Gram(self, X, given_kernel(K, usage, name), np.zeros(len(K)))
        gram, kernel = self._tiled_gram(X, usage)
        if is_worth_storing(kernel, usage):
            n_bytes = 8 * kernel.n_targets**2
            return replace(gram, centred=stored_copy(kernel, usage), stored_bytes=n_bytes)
        if kernel.suits_float32 and type(kernel) is TiledKernel and type(kernel.tiler) is Tiler:
            kernel.tiler.targets.keep_rounded()
        return gram

    def cross(self, X: Matrix, Z: Matrix, *, with_bounds: bool = False) -> TiledKernel:
        """The kernel between the rows of X and those of Z. Bounds let it be used in float32."""
        X, Z = without_unused_features(X, Z)
        centre = centre_of(Z) if self.definition.is_shift_invariant else np.zeros(Z.shape[1])
        tiler = self._tiler(X, Z, centre)
        bounds = self._bounds(tiler) if with_bounds else None
        return _cheapest_kernel(tiler, X, Z, bounds, uses_float32=with_bounds)

    def call_on(self, X: Any, Z: Any) -> NDArray[np.floating]:
        """The checked result of a callable kernel."""
        K = self._call(X, Z)
        if not np.isfinite(K).all():
            raise ValueError("The kernel's result contains NaN or infinity.")
        return K

    def _call(self, X: Any, Z: Any) -> NDArray[np.floating]:
        assert self.call is not None
        result = self.call(X, Z)
        K = np.asarray(result.toarray() if sp.issparse(result) else result)
        expected = count_rows(X), count_rows(Z)
        if K.shape != expected:
            raise ValueError(f"The kernel returned shape {K.shape}, where {expected} is needed.")
        return K if K.dtype == np.float32 else K.astype(float, copy=False)

    def _tiled_gram(self, X: Matrix, usage: Usage) -> tuple[Gram, TiledKernel]:
        narrow, _ = without_unused_features(X, X)
        is_centred = self.name == "linear" or self.definition.is_shift_invariant
        centre = centre_of(narrow) if is_centred else np.zeros(narrow.shape[1])
        tiler = self._tiler(narrow, narrow, centre)
        bounds = self._bounds(tiler)
        with np.errstate(over="ignore", invalid="ignore"):
            refuse_overflow(bounds.magnitude**2)
            if self.name != "linear":
                is_large = usage.problem_size(X.shape[0]) > FLOAT64_SIZE
                kernel = _cheapest_kernel(tiler, narrow, narrow, bounds, uses_float32=is_large)
                return Gram(self, X, kernel, np.zeros(X.shape[0])), kernel
            constant = float(np.sum(centre**2))
            refuse_overflow(constant)
        kernel, row_terms = LinearKernel(tiler, *bounds), np.asarray(tiler.targets.centre_products)
        point = centre_row(X, centre) if constant else None
        return Gram(self, X, kernel, row_terms, constant, point), kernel

    def _bounds(self, tiler: Tiler) -> ErrorBounds:
        """The bounds of the targets and then, unless they are the same points, of the sources."""
        sides = dict.fromkeys([tiler.targets, tiler.sources])
        norms = np.concatenate([points.norms for points in sides])
        counts = np.concatenate([points.nonzero_counts for points in sides], dtype=float)
        with np.errstate(over="ignore", invalid="ignore"):
            return self.definition.error_bounds(norms, counts, self.definition.tile_form(self))

    def _tiler(self, X: Matrix, Z: Matrix, centre: Floats) -> Tiler:
        layout, measure = choose_layout(X, centre), self.definition.measure
        scale, shape, degree, offset = self.definition.tile_form(self)
        if Z is X and layout == Layout.DENSE:
            X = Z = densified_if_full(X)
        targets = sources = make_points(X, centre, scale, measure, sparse=layout != Layout.DENSE)
        if Z is not X:
            sources = make_points(Z, centre, scale, measure, sparse=layout == Layout.INVERTED)
        for points in (targets, sources):
            refuse_overflow(points.norms)
        return Tiler(targets, sources, layout, shape, degree, offset)


def _cheapest_kernel(
    tiler: Tiler, X: Matrix, Z: Matrix, bounds: ErrorBounds | None, *, uses_float32: bool
) -> TiledKernel:
    """The tiler's kernel, from counts or integers where those serve."""
    if rows := binary_rows(tiler):
        return BinaryKernel(tiler, *rows)
    uses_float32 = uses_float32 and bounds is not None and bounds.suits_float32
    integers = integer_tiler(tiler, X, Z, uses_float32=uses_float32)
    if bounds is None:
        return TiledKernel(integers or tiler)
    if integers:
        sides = dict.fromkeys([integers.integer_targets, integers.integer_sources])
        rounded = integer_bounds(bounds, list(sides))
        # The certificate would take a bound of NaN for no error at all.
        if np.isnan(rounded.roundoff).any():
            integers = None
        else:
            bounds = rounded
    magnitude, roundoff = bounds.magnitude[-Z.shape[0] :], bounds.roundoff[: X.shape[0]]
    return TiledKernel(integers or tiler, magnitude, roundoff, bounds.suits_float32)
