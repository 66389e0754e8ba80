"""Some problems of a `ProblemBatch`, in a compact form that another process can solve."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from ..arrays import Floats, Indices
from .problem import ProblemBatch, Solutions


class PartSolutions(NamedTuple):
    """A part's own entries of `Solutions.beta`, and its columns of `Solutions.table`."""

    beta: Floats
    table: Floats


class Part(NamedTuple):
    """The `problems` of a batch, as a batch of their own, with their own entries of its guess."""

    problems: Indices
    bare_batch: ProblemBatch
    guess: Floats | None

    @classmethod
    def of(cls, batch: ProblemBatch, problems: Indices) -> Self:
        """Select these problems."""
        bare = replace(
            batch,
            pairs=batch.pairs[problems],
            C=batch.C[problems],
            sums=batch.sums[problems],
            scale_range=batch.scale_range[problems],
            guess=None,
            saved_products={},
            saves_products=False,
        )
        return cls(
            problems, bare, None if batch.guess is None else batch.guess.take(_entries(bare))
        )

    def batch(self) -> ProblemBatch:
        """A new batch to solve."""
        if self.guess is None:
            return self.bare_batch
        guess = Solutions.before_solving(self.bare_batch).beta
        guess.put(_entries(self.bare_batch), self.guess)
        return replace(self.bare_batch, guess=guess)

    def pack(self, solutions: Solutions) -> PartSolutions:
        """What the solutions of `batch()` contribute to the whole."""
        return PartSolutions(solutions.beta.take(_entries(self.bare_batch)), solutions.table)

    def merge(self, own: PartSolutions, whole: Solutions) -> None:
        """Write that into the solutions of the whole batch."""
        whole.beta.put(_entries(self.bare_batch), own.beta)
        whole.table[:, self.problems] = own.table


def _entries(batch: ProblemBatch) -> Indices:
    """Where the variables of the batch's problems lie in the flattened `Solutions.beta`."""
    own, against = batch.pairs.ravel(), (batch.pairs[:, ::-1] - [1, 0]).ravel()
    firsts, sizes = against * len(batch.rows) + batch.starts[own], np.diff(batch.starts)[own]
    offsets = np.repeat(firsts - (sizes.cumsum() - sizes), sizes)
    return np.asarray(offsets + np.arange(len(offsets)))
