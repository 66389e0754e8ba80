"""The weighted least squares that give each pair of classes its coefficients."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Indices
from ..models import class_pairs, pairs_of_classes

Reals: TypeAlias = NDArray[np.floating[Any]]


class PairRegressions:
    """A pair's features are its two classes' kernel values and, last, a constant.

    Pairs with equally many features form a group, which NumPy takes in one call.
    """

    def __init__(self, sizes: Indices) -> None:
        self.owners = np.arange(len(sizes)).repeat(sizes)
        sizes = np.r_[sizes, 0] if len(sizes) == 1 else sizes  # one function counts as a pair
        self.of_class, starts = pairs_of_classes(len(sizes)), sizes.cumsum() - sizes
        classes = class_pairs(len(sizes))
        lengths, self.group_of = np.unique(sizes[classes].sum(axis=1), return_inverse=True)
        self.groups = [np.flatnonzero(self.group_of == k) for k in range(len(lengths))]
        self.members, self.against = list[Indices](), list[Indices]()
        for pairs, length in zip(self.groups, lengths, strict=True):
            (a, b), place = classes[pairs].T[:, :, None], np.arange(length)
            vectors = place + np.where(place < sizes[a], starts[a], starts[b] - sizes[a])
            self.members.append(np.c_[vectors, np.full(len(pairs), len(self.owners))])
            self.against.append(np.where(place < sizes[a], b - 1, a))

    def empty_systems(self) -> list[Floats]:
        """For each group, its pairs' normal equations with the right side as a further row."""
        return [np.zeros((len(each), *(each.shape[1] + 1,) * 2)) for each in self.members]

    def terms(
        self, label: int, K: Reals, weights: Reals, responses: Reals
    ) -> list[tuple[int, Indices, Reals]]:
        """What rows of one class add to the systems: the group, the places in it, and the sums."""
        pairs, terms = self.of_class[label], []
        for group in np.unique(self.group_of[pairs]):
            own = np.flatnonzero(self.group_of[pairs] == group)
            places = self.groups[group].searchsorted(pairs[own])
            F: Any = K.take(np.c_[self.members[group][places], places], axis=0, mode="clip")
            F[:, -1] = responses[own]  # the last index above only made room for these
            F *= np.sqrt(weights[own])[:, None]
            terms.append((group, places, F @ F.swapaxes(1, 2)))
        return terms

    def solve(self, systems: list[Floats], ridge: float) -> tuple[Floats, Floats, Floats, float]:
        """The coefficients as a `Model` has them, constants, vectors' weights, and the penalty."""
        coef = np.zeros((self.of_class.shape[1], len(self.owners)))
        constants, weights, penalty = np.zeros(len(self.group_of)), np.zeros(coef.shape[1] + 1), 0.0
        parts = zip(systems, self.groups, self.members, self.against, strict=True)
        for system, pairs, members, against in parts:
            diagonal = np.einsum("pii->pi", H := system[:, :-1, :-1])  # a view
            diagonal += (ridges := ridge * diagonal.mean(axis=1, keepdims=True) + 1e-12)
            solved = np.linalg.solve(H, system[:, :-1, -1:])[:, :, 0]
            coef[against, members[:, :-1]], constants[pairs] = solved[:, :-1], solved[:, -1]
            np.add.at(weights, members, solved**2 * diagonal)
            penalty += (ridges * solved**2).sum() / 2
        return coef, constants, weights[:-1], penalty

    def coef_of_class(self, coef: Floats, label: int) -> Floats:
        """Every vector's coefficient in each of the pairs of one class."""
        C, others = coef * (self.owners == label), np.flatnonzero(self.owners != label)
        owners = self.owners[others]
        C[owners - (owners > label), others] = coef[label - (label > owners), others]
        return np.asarray(C)
