"""A label needs only the signs of decision values, which float32 settles for most rows."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Indices
from ..kernels import FLOAT32_ROUNDOFF, Kernel, RelativeBounds
from .model import Model, pairs_of_classes
from .multiclass import add_up, winners

# Given coefficients, some of the kernel's targets and whether to use float64: each class's sums.
Products: TypeAlias = Callable[[Floats, Indices, bool], list[Floats]]

LEAST_ROWS = 512
TRIAL_ROWS = 96
# float32 costs half of float64 or less, and it is wasted on the rows that it does not settle.
LEAST_SETTLED_SHARE = 0.6
NEARLY_ALL = 0.95  # the relative bound costs more than recomputing the rest
MARGIN = 1.001  # this factor on float32's bound covers the error of float64 too


class Screen:
    """Decision values without their intercepts, only as accurate as the labels need."""

    def __init__(self, model: Model, kernel: Kernel, runs: Sequence[slice]) -> None:
        self._model, self._bounds, self._coef = model, kernel.bounds, model.coef
        sizes = abs(model.coef) * kernel.bounds.magnitude
        self._weights = add_up([sizes[:, run].sum(axis=1)[None] for run in runs])[:, 0]
        self._relative: RelativeBounds | None = None

    def pays(self, products: Products, n_rows: int) -> bool:
        """Whether float32 settles enough of a few rows, with the relative bound if need be."""
        trial = np.arange(0, n_rows, max(1, n_rows // TRIAL_ROWS))
        share = self._rough_sums(products, trial)[1].mean()
        if share < NEARLY_ALL and (relative := self._bounds.relative):
            sizes = abs(self._model.coef).max(axis=0) * relative.factor
            self._relative, self._coef = relative, np.vstack([self._model.coef, sizes])
            share = self._rough_sums(products, trial)[1].mean()
        return bool(share >= LEAST_SETTLED_SHARE)

    def sums(self, products: Products, rows: Indices) -> Floats:
        """The (n_functions, n_rows) values."""
        sums, is_settled = self._rough_sums(products, rows)
        if not is_settled.all():
            sums[:, ~is_settled] = add_up(products(self._model.coef, rows[~is_settled], True))
        return sums

    def _rough_sums(self, products: Products, rows: Indices) -> tuple[Floats, NDArray[np.bool_]]:
        """The float32 sums, and whether one class wins all its pairs by more than their errors."""
        model, parts = self._model, products(self._coef, rows, False)
        sums = add_up([part[:, : len(model.coef)] for part in parts])
        values, sizes = sums + model.intercept[:, None], np.array([part[:, -1] for part in parts])
        if len(values) == 1:
            leads, weights = abs(values), self._weights[:, None]
        else:
            winner = winners(model, values)
            pairs = pairs_of_classes(model.n_classes)[winner].T
            is_second = np.arange(len(pairs))[:, None] < winner
            leads = np.where(is_second, -1, 1) * np.take_along_axis(values, pairs, axis=0)
            own = np.take_along_axis(sizes, winner[None], axis=0)
            weights, sizes = self._weights[pairs], own + np.where(is_second, sizes[:-1], sizes[1:])
        errors = weights * self._bounds.roundoff[rows]
        if relative := self._relative:
            floor = relative.floor[rows] * self._coef[-1].sum()
            errors = np.minimum(errors, relative.roundoff[rows] * sizes + floor)
        return sums, np.all(leads > MARGIN * FLOAT32_ROUNDOFF * errors, axis=0)
