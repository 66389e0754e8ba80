"""Every kernel function, declared once in `KERNELS`."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from ..arrays import Floats, count_rows
from .error_bounds import (
    ErrorBounds,
    TileForm,
    distance_bounds,
    power_bounds,
    rbf_bounds,
    tanh_bounds,
    tanimoto_bounds,
)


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
        or the "chi2" distance, the "tanimoto" similarity, or values "given" by users.
    formula
        Its values for such measures, in NumPy.
    tile_form, error_bounds
        The same function as the tiles compute it, and the bounds on their rounding.
    is_linear
        Whether it is the plain dot product, so that a weight vector can replace the support.
    """

    parameters: tuple[str, ...]
    libsvm_name: str | None
    measure: str
    formula: Callable[["KernelFunction", Floats], Floats] = lambda k, values: values
    tile_form: Callable[["KernelFunction"], TileForm] = lambda k: TileForm(1.0, "power", 1)
    error_bounds: Callable[[Floats, Floats, TileForm], ErrorBounds] = power_bounds
    is_linear: bool = False

    @property
    def is_given(self) -> bool:
        """Whether its values come from the user, as a matrix or from a callable."""
        return self.measure == "given"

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
    "linear": KernelDefinition((), "linear", "product", is_linear=True),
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
    "tanimoto": KernelDefinition(
        (),
        None,
        "tanimoto",
        tile_form=lambda k: TileForm(1.0, "tanimoto", 1),
        error_bounds=tanimoto_bounds,
    ),
    "precomputed": KernelDefinition((), "precomputed", "given"),
    "callable": KernelDefinition((), None, "given"),
}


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

    def call_on(self, X: Any, Z: Any, *, checks_values: bool = True) -> NDArray[np.floating]:
        """The result of a callable kernel, as a float array of the right shape."""
        assert self.call is not None
        result = self.call(X, Z)
        K = np.asarray(result.toarray() if sp.issparse(result) else result)
        expected = count_rows(X), count_rows(Z)
        if K.shape != expected:
            raise ValueError(f"The kernel returned shape {K.shape}, where {expected} is needed.")
        K = K if K.dtype == np.float32 else K.astype(float, copy=False)
        if checks_values and not np.isfinite(K).all():
            raise ValueError("The kernel's result contains NaN or infinity.")
        return K
