"""A model's decision functions, as coefficients on its support vectors.

A classifier has a function per pair of classes, in LIBSVM's order and signs: pairs run (0, 1),
(0, 2), ..., (1, 2), ..., and a pair's first class is its positive one. Support vectors are grouped
by class, and each has a coefficient against every other class, in class order. The other
estimators have one function and one group.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, pairwise

import numpy as np
import scipy.sparse as sp

from .._solvers.arrays import Floats, Indices

BALANCE = 1e-9  # a sum this small, beside its terms, is rounding


@lru_cache(maxsize=8)
def pairs_of_classes(n_classes: int) -> Indices:
    """Row c numbers the pairs of class c with each other class, in class order."""
    table = np.zeros((n_classes, n_classes), dtype=np.intp)
    table[np.triu_indices(n_classes, 1)] = np.arange(n_classes * (n_classes - 1) // 2)
    return (table + table.T)[~np.eye(n_classes, dtype=bool)].reshape(n_classes, -1)


@dataclass(frozen=True)
class Coefficients:
    """Everything about the decision functions but the kernel and the support vectors."""

    class_sizes: Sequence[int]
    coef: Floats
    intercept: Floats

    @property
    def groups(self) -> list[slice]:
        """The runs of support vectors whose coefficients serve the same functions."""
        if len(self.intercept) == 1:
            return [slice(None)]
        return [slice(*ends) for ends in pairwise([0, *accumulate(self.class_sizes)])]

    def add_up(self, sums: Sequence[Floats]) -> Floats:
        """The (n_functions, n_rows) totals of each group's (n_rows, len(coef)) sums."""
        if len(sums) == 1:
            return sums[0].T
        totals = np.empty((len(self.intercept), len(sums[0])))
        first_pair = 0
        for label, (pairs, part) in enumerate(zip(pairs_of_classes(len(sums)), sums, strict=True)):
            totals[pairs[:label]] += part.T[:label]
            totals[first_pair : first_pair + len(pairs) - label] = part.T[label:]
            first_pair += len(pairs) - label
        return totals

    def by_function(self) -> sp.csr_array:
        """The (n_functions, n_support) coefficients."""
        if len(self.intercept) == 1:
            return sp.csr_array(self.coef)
        pairs = pairs_of_classes(len(self.class_sizes)).repeat(self.class_sizes, axis=0)
        against, columns = self.coef.nonzero()
        return sp.csr_array(
            (self.coef[against, columns], (pairs[columns, against], columns)),
            shape=(len(self.intercept), self.coef.shape[1]),
        )

    def is_balanced(self) -> bool:
        """Whether each function's coefficients sum to zero, as all but one-class models' do."""
        coef = self.by_function()
        return bool((abs(coef.sum(axis=1)) <= BALANCE * abs(coef).sum(axis=1)).all())
