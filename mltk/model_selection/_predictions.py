"""Follow the decision values of some rows along a walk, in which most coefficients just scale."""

from typing import Any

import numpy as np

from .._solvers.arrays import Floats, Indices, Matrix
from .._solvers.dual.trail import nearest_multiple
from ..svm._base import BATCH_VALUES, KnownValues
from ..svm._coefficients import Coefficients
from ..svm._kernels import KernelSource


class Predictions:
    """The latest model's values on fixed, validated rows."""

    def __init__(self, source: KernelSource, training_X: Matrix, rows: Matrix) -> None:
        self.source, self.training_X, self.rows = source, training_X, rows
        self._coef = self._sums = np.zeros((1, 1))  # the first has a column per training row
        self._groups = np.zeros(training_X.shape[0], dtype=np.intp)

    def input_for(self, svm: Any) -> Any:
        """What this model's methods take in place of the rows; they themselves, if need be."""
        model = svm._coefficients()
        if not model.coef.size or len(model.intercept) * self.rows.shape[0] > BATCH_VALUES:
            return self.rows
        coef = np.zeros((len(model.coef), len(self._groups)))
        coef[:, svm.support_] = model.coef
        self._groups[svm.support_] = np.repeat(np.arange(len(svm.n_support_)), svm.n_support_)
        with np.errstate(over="ignore", invalid="ignore"):
            growth, change = 0.0, coef
            if self._coef.any():
                growth, base = nearest_multiple(self._coef, coef)
                change = coef - base
            if np.count_nonzero(change.any(axis=0)) >= len(svm.support_):
                growth, change = 0.0, coef
            self._coef, self._sums = coef, growth * self._sums + self._expand(change, svm)
            values = self._sums + model.intercept[:, None]
        return KnownValues(values) if np.isfinite(values).all() else self.rows

    def _expand(self, coef: Floats, svm: Any) -> Floats | float:
        used: Indices = np.flatnonzero(coef.any(axis=0))
        if not len(used):
            return 0.0
        used = used[np.argsort(self._groups[used], kind="stable")]
        sizes = np.bincount(self._groups[used], minlength=len(svm.n_support_)).tolist()
        model = Coefficients(sizes, coef[:, used], svm.intercept_)
        return model.add_up(
            self.source.expand(self.rows, self.training_X[used], model, svm.n_threads)
        )
