"""Every kernel function, declared once in `KERNELS`, and its kernel matrix on given data."""

import math
import operator
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from ..arrays import Floats, Matrix, count_rows
from .error_bounds import ErrorBounds, TileForm, power_bounds, rbf_bounds, tanh_bounds
from .kernel import Kernel
from .layout import centre_of, centre_row, choose_layout, make_points, without_unused_features
from .linear_kernel import LinearKernel
from .stored_kernel import StoredKernel
from .tiled_kernel import TiledKernel
from .tiles import Layout, Tiler

LARGEST_SQUARE = 1e290  # leaves room to sum kernel values
# Differences between K[i, j] and K[j, i], relative to the largest entry.
ROUNDING_ASYMMETRY = 1e-14
SUSPECT_ASYMMETRY = 1e-4


class KernelDefinition(NamedTuple):
    """Everything that is particular to one kernel.

    Attributes
    ----------
    parameters
        Those of degree, gamma and coef0 that it uses, in the order of LIBSVM's files.
    libsvm_name
        Its name in those files, or None if they cannot hold it.
    measure
        What it is a function of: a dot "product", a squared "distance", or values "given" by users.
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
    "precomputed": KernelDefinition((), "precomputed", "given"),
    "callable": KernelDefinition((), None, "given"),
}


@dataclass(frozen=True)
class Gram:
    """The kernel matrix among the training rows X, which is computed on demand.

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

    def gram(self, X: Matrix) -> Gram:
        """The kernel among the rows of X, to train on. If it is precomputed, X is the matrix."""
        if self.definition.measure == "given":
            kernel = _stored_kernel(self.call_on(X, X) if self.call else X)
            return Gram(self, X, kernel, np.zeros(kernel.n_targets))
        narrow, _ = without_unused_features(X, X)
        is_centred = self.name == "linear" or self.definition.measure == "distance"
        centre = centre_of(narrow) if is_centred else np.zeros(narrow.shape[1])
        tiler = self._tiler(narrow, narrow, centre)
        with np.errstate(over="ignore", invalid="ignore"):
            bounds = self.definition.error_bounds(
                np.asarray(tiler.targets.squared_norms),
                np.asarray(tiler.targets.nonzero_counts, dtype=float),
                self.definition.tile_form(self),
            )
            _refuse_overflow(bounds.magnitude**2)
            if self.name != "linear":
                if bounds.suits_float32:
                    tiler.targets.keep_rounded()
                return Gram(self, X, TiledKernel(tiler, *bounds), np.zeros(X.shape[0]))
            constant = float(np.sum(centre**2))
            _refuse_overflow(constant)
        row_terms = np.asarray(tiler.targets.centre_products)
        point = centre_row(X, centre) if constant else None
        return Gram(self, X, LinearKernel(tiler, *bounds), row_terms, constant, point)

    def cross(self, X: Matrix, Z: Matrix) -> TiledKernel:
        """The kernel between the rows of X and those of Z."""
        X, Z = without_unused_features(X, Z)
        centre = centre_of(Z) if self.definition.measure == "distance" else np.zeros(Z.shape[1])
        return TiledKernel(self._tiler(X, Z, centre))

    def call_on(self, X: Any, Z: Any) -> Floats:
        """The checked result of a callable kernel."""
        assert self.call is not None
        K = self.call(X, Z)
        K = np.ascontiguousarray(K.toarray() if sp.issparse(K) else K, dtype=float)
        expected = count_rows(X), count_rows(Z)
        if K.shape != expected:
            raise ValueError(f"The kernel returned shape {K.shape}, where {expected} is needed.")
        if not np.isfinite(K).all():
            raise ValueError("The kernel returned NaN or infinity.")
        return K

    def _tiler(self, X: Matrix, Z: Matrix, centre: Floats) -> Tiler:
        layout = choose_layout(X, centre)
        scale, shape, degree, offset = self.definition.tile_form(self)
        targets = sources = make_points(X, centre, scale, sparse=layout != Layout.DENSE)
        if Z is not X:
            sources = make_points(Z, centre, scale, sparse=layout == Layout.INVERTED)
        for points in (targets, sources):
            _refuse_overflow(points.squared_norms)
        return Tiler(targets, sources, layout, shape, degree, offset)


def _stored_kernel(K: Floats) -> StoredKernel:
    """The kernel of a square, finite matrix. Only its symmetric part enters the objective."""
    kernel = StoredKernel(K)
    largest = float(np.max(kernel.magnitude)) ** 2
    _refuse_overflow(largest)
    if kernel.asymmetry > SUSPECT_ASYMMETRY * largest:
        warnings.warn(
            f"The kernel matrix is not symmetric: K[i, j] and K[j, i] differ by up to "
            f"{kernel.asymmetry:.3g}. Their mean is used.",
            stacklevel=6,
        )
    if kernel.asymmetry > ROUNDING_ASYMMETRY * largest:
        return StoredKernel(np.ascontiguousarray((K + K.T) / 2))
    return kernel


def _refuse_overflow(squares: ArrayLike) -> None:
    """Raise unless sums of kernel values of these sizes stay finite."""
    if not np.max(squares, initial=0) < LARGEST_SQUARE:
        raise ValueError(
            "The kernel's values are too large to stay finite in float64. "
            "Rescale X, or lower gamma or degree."
        )
