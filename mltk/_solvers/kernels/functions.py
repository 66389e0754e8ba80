"""The four kernel functions, and the `Kernel` of each on given data."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats, Matrix
from ..dual.trail import Trail
from .error_bounds import ErrorBounds, power_bounds, rbf_bounds, tanh_bounds
from .kernel import Kernel
from .layout import centre_of, choose_layout, make_points, without_unused_features
from .linear_kernel import LinearKernel
from .tiled_kernel import TiledKernel
from .tiles import Layout, Tiler

LARGEST_SQUARE = 1e290  # leaves room to sum kernel values
KERNEL_NAMES = ("linear", "poly", "rbf", "sigmoid")


@dataclass(frozen=True)
class TrainingKernel:
    """K[i, j] = centred[i, j] + row_terms[i] + row_terms[j] + constant.

    Products of points far from the origin cancel badly, so the solver works on centred points.
    That leaves the RBF kernel as it is, and takes the other terms out of the linear one.
    """

    centred: Kernel
    row_terms: Floats
    constant: float
    trail: Trail | None = None  # for a caller who solves the same problems with a rising C

    @classmethod
    def of(cls, kernel: Kernel) -> "TrainingKernel":
        """A kernel from which nothing was taken out."""
        return cls(kernel, np.zeros(kernel.n_targets), 0.0)


@dataclass(frozen=True)
class KernelFunction:
    """A kernel by scikit-learn's name and parameters."""

    name: str
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 0.0

    def gram(self, X: Matrix) -> TrainingKernel:
        """The kernel among the rows of X, to train on."""
        X, _ = without_unused_features(X, X)
        centre = centre_of(X) if self.name in ("rbf", "linear") else np.zeros(X.shape[1])
        tiler = self._tiler(X, X, centre)
        with np.errstate(over="ignore", invalid="ignore"):
            bounds = self._error_bounds(tiler)
            refuse_overflow(bounds.magnitude**2)
            if self.name != "linear":
                if bounds.suits_float32:
                    tiler.targets.keep_rounded()
                return TrainingKernel.of(TiledKernel(tiler, *bounds))
            constant = np.sum(centre**2)
            refuse_overflow(constant)
        row_terms = np.asarray(tiler.targets.centre_products)
        return TrainingKernel(LinearKernel(tiler, *bounds), row_terms, float(constant))

    def cross(self, X: Matrix, Z: Matrix) -> TiledKernel:
        """The kernel between the rows of X and those of Z."""
        X, Z = without_unused_features(X, Z)
        centre = centre_of(Z) if self.name == "rbf" else np.zeros(Z.shape[1])
        return TiledKernel(self._tiler(X, Z, centre))

    def evaluate(self, measures: Floats) -> Floats:
        """The values for these squared distances, if the kernel is RBF, or else dot products."""
        if self.name == "linear":
            return measures
        if self.name == "rbf":
            return np.exp(-self.gamma * measures)
        arguments = self.gamma * measures + self.coef0
        return np.tanh(arguments) if self.name == "sigmoid" else arguments**self.degree

    def _tiler(self, X: Matrix, Z: Matrix, centre: Floats) -> Tiler:
        layout = choose_layout(X, centre)
        scale, shape, degree, offset = self._tile_form()
        targets = sources = make_points(X, centre, scale, sparse=layout != Layout.DENSE)
        if Z is not X:
            sources = make_points(Z, centre, scale, sparse=layout == Layout.INVERTED)
        for points in (targets, sources):
            refuse_overflow(points.squared_norms)
        return Tiler(targets, sources, layout, shape, degree, offset)

    def _tile_form(self) -> tuple[float, str, int, float]:
        """The points' scale, and the shape, degree and offset of the function of their product."""
        root_gamma = math.sqrt(self.gamma)
        return {
            "linear": (1.0, "power", 1, 0.0),
            "poly": (root_gamma, "power", self.degree, self.coef0),
            "rbf": (root_gamma * math.sqrt(2 / math.log(2)), "exp2", 0, 0.0),
            "sigmoid": (root_gamma, "tanh", 0, self.coef0),
        }[self.name]

    def _error_bounds(self, tiler: Tiler) -> ErrorBounds:
        norms = np.asarray(tiler.targets.squared_norms)
        counts = np.asarray(tiler.targets.nonzero_counts, dtype=float)
        _, shape, degree, offset = self._tile_form()
        if shape == "exp2":
            return rbf_bounds(norms, counts)
        if shape == "tanh":
            return tanh_bounds(norms, counts, offset)
        return power_bounds(norms, counts, degree, offset)


def refuse_overflow(squares: ArrayLike) -> None:
    """Raise unless sums of kernel values of these sizes stay finite."""
    if not np.max(squares, initial=0) < LARGEST_SQUARE:
        raise ValueError(
            "The kernel's values are too large to stay finite in float64. "
            "Rescale X, or lower gamma or degree."
        )
