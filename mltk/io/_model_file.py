"""What a LIBSVM model file holds, under LIBSVM's names and in its signs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import scipy.sparse as sp

from .._solvers.arrays import Floats, Indices
from ..svm._label_order import pairs_in_order
from ._rows import format_numbers, format_rows

CLASSIFIER_TYPES = ("c_svc", "nu_svc")
REGRESSOR_TYPES = ("epsilon_svr", "nu_svr")
SVM_TYPES = (*CLASSIFIER_TYPES, "one_class", *REGRESSOR_TYPES)
KERNEL_FIELDS = {
    "linear": (),
    "polynomial": ("degree", "gamma", "coef0"),
    "rbf": ("gamma",),
    "sigmoid": ("gamma", "coef0"),
    "precomputed": (),
}
LIST_FIELDS = ("rho", "label", "probA", "probB", "prob_density_marks", "nr_sv")


@dataclass(frozen=True)
class ModelFile:
    """A model. Its vectors are grouped by class, in the order of `label`."""

    svm_type: str
    kernel_type: str
    rho: Floats
    coef: Floats  # (nr_class - 1, total_sv)
    vectors: sp.csr_array  # column j is index j; a precomputed kernel has serial numbers in 0
    degree: int = 3
    gamma: float = 0.0
    coef0: float = 0.0
    label: Indices | None = None
    nr_sv: Indices | None = None
    probA: Floats | None = None
    probB: Floats | None = None
    prob_density_marks: Floats | None = None

    @property
    def has_probabilities(self) -> bool:
        """Whether it can serve `-b 1`."""
        return self.probA is not None or self.prob_density_marks is not None

    @property
    def serials(self) -> Indices:
        """The indices at which a row holds its precomputed kernel values with the vectors."""
        return np.asarray(self.vectors.toarray()[:, 0], dtype=np.intp)

    def with_serials(self, serials: Indices) -> Self:
        """The same model of a precomputed kernel, with these vectors."""
        arrays = serials.astype(float), np.zeros(len(serials), int), np.arange(len(serials) + 1)
        return replace(self, vectors=sp.csr_array(arrays, shape=(len(serials), 1)))

    def class_vectors(self) -> list[Indices]:
        """The numbers of each class's vectors."""
        assert self.nr_sv is not None
        return np.split(np.arange(self.coef.shape[1]), np.cumsum(self.nr_sv)[:-1])

    def reordered(self, order: Indices) -> Self:
        """The same classifier, with the labels `label[order]`."""
        assert self.label is not None
        assert self.nr_sv is not None
        members, blocks = self.class_vectors(), []
        for place, own in enumerate(order):
            others = np.delete(order, place)
            turned = (np.arange(len(others)) >= place) != (others > own)
            block = self.coef[np.ix_(others - (others > own), members[own])]
            blocks.append(np.where(turned[:, None], -block, block))
        pairs, signs = pairs_in_order(order, len(order))
        return replace(
            self,
            rho=signs * self.rho[pairs],
            coef=np.hstack(blocks),
            vectors=self.vectors[np.concatenate([members[own] for own in order])],
            label=self.label[order],
            nr_sv=self.nr_sv[order],
            # 1 - 1 / (1 + exp(A v + B)) = 1 / (1 + exp(A (-v) - B))
            probA=None if self.probA is None else self.probA[pairs],
            probB=None if self.probB is None else signs * self.probB[pairs],
        )

    def lines(self) -> Iterator[str]:
        """The file's text. Adding zero turns -0 into 0."""
        yield f"svm_type {self.svm_type}\nkernel_type {self.kernel_type}\n"
        for name in KERNEL_FIELDS[self.kernel_type]:
            yield f"{name} {format_numbers(getattr(self, name))}\n"
        yield f"nr_class {len(self.coef) + 1}\ntotal_sv {self.coef.shape[1]}\n"
        for name in LIST_FIELDS:
            if (numbers := getattr(self, name)) is not None:
                yield f"{name} {format_numbers(*(numbers + 0.0).tolist())}".rstrip() + "\n"
        yield "SV\n"
        yield from format_rows(self.coef.T + 0.0, self.vectors, digits=17)
