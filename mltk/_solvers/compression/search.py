"""Make a small model of a given size, or find a size at which its answers change little."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from threadpoolctl import threadpool_limits

from ..arrays import Indices, Matrix
from ..models import Model
from ..reporting import ProgressMeter
from ..rows import features_in_use, renumbered, row_hashes
from .descent import centroids, descend
from .examples import Examples, apportioned, labelled, mixtures, ranks, stacked
from .objective import Objective, spread

LEAST_ROWS, MOST_ROWS, MOST_VALUES = 10, 40_000, 20_000_000
SUPPORT_ROWS = 2000  # so many support vectors join the rows, for the classes that those lack
# A fit gets two rows per parameter, but at least these numbers. Mixtures make up what X lacks.
LEAST_REAL_ROWS, LEAST_MIXED_ROWS = 15_000, 2000
MOST_VECTORS = 2048  # the limit is per decision function, since a step's cost grows as its square
CLUSTER_ROWS = 40  # k-means sees this many support vectors per cluster
LEAST_STEPS, MOST_STEPS, CHEAP_WORK = 24, 80, 1e10
FEW_VALUES, FEW_ROWS = 1_000_000, 200
REACH = {"one_class": 2.0, "epsilon_svr": 0.5, "nu_svr": 0.5}  # as `mixtures` takes it
CLASS_FACTOR = 5  # one class may lose this many times the share of its rows that all may
SIZE_RATIO = 1.5  # the search ends when a size this much smaller has failed


class Change(NamedTuple):
    """How far a small model's answers are from the full one's, on held-out rows."""

    overall: float
    worst_class: float
    is_allowed: bool


def sampled_rows(n_rows: int, rng: np.random.RandomState) -> Indices:
    """The rows to give a `Compressor`, in random order."""
    if n_rows < LEAST_ROWS:
        raise ValueError(f"Compression needs at least {LEAST_ROWS} rows, and got {n_rows}.")
    return rng.permutation(n_rows)[:MOST_ROWS]


def _rows_that_fit(values_per_row: float) -> int:
    return int(np.clip(MOST_VALUES / (1 + values_per_row), LEAST_MIXED_ROWS, MOST_ROWS))


@dataclass
class Compressor:
    """Compresses one model, to `n_vectors` or else as far as `max_change` allows."""

    model: Model
    n_vectors: int | None
    max_change: float
    rng: np.random.RandomState
    breaks_ties: bool = False
    n_threads: int | None = None
    progress: ProgressMeter | None = None

    def __post_init__(self) -> None:
        if (name := self.model.function.name) != "rbf":
            raise ValueError(f"Only the 'rbf' kernel can be compressed, and this one is {name!r}.")
        self.least = int(np.count_nonzero(self.model.class_sizes))
        if self.n_vectors is not None and self.n_vectors < self.least:
            raise ValueError(f"Each class needs a vector, so keep at least {self.least}.")

    def run(self, X: Matrix) -> tuple[Model, dict[str, Any]]:
        """The small model, or else the full one, and a record of what was measured."""
        Z: Matrix = self.model.vectors
        X = sp.csr_array(X) if sp.issparse(Z) else X
        X, self.full = X[: _rows_that_fit(X.size / X.shape[0])], self.model
        if sp.issparse(Z):
            used = features_in_use(X, Z)
            X, self.full = renumbered(X, used), replace(self.model, vectors=renumbered(Z, used))
        elif sp.issparse(X):
            X = X[: _rows_that_fit(X.shape[1])].toarray()
        small, change = self.model, Change(0.0, 0.0, True)
        # BLAS's threads would spin against the batches' own, and make the result depend on them.
        with threadpool_limits(1, "blas"):
            self._split(X)
            if self.full.function.gamma and self.full.coef.any() and (found := self._search()):
                small, change = found
                if sp.issparse(Z):
                    small = replace(small, vectors=spread(small.vectors, used, Z.shape[1]))
        record = {"n_vectors_before": Z.shape[0], "n_rows": len(self.held_out.labels)}
        return small, record | {"change": change.overall, "worst_class_change": change.worst_class}

    def _labelled(self, X: Matrix, model: Model | None = None) -> Examples:
        return labelled(model or self.full, X, self.breaks_ties, self.n_threads)

    def _split(self, X: Matrix) -> None:
        """Hold out the same share of every class."""
        Z: Matrix = self.full.vectors
        data = self._labelled(X)
        period = max(3, len(data.labels) // 8000)  # a search needs a finer measure than a record
        period = period if self.n_vectors is None else max(10, len(data.labels) // 1000)
        is_held = ranks(data.labels) % period == 1
        is_held[-1] |= not is_held.any()
        self.held_out, self.real = (data.take(np.flatnonzero(m)) for m in (is_held, ~is_held))
        self.mixed = self.real.take(np.arange(0))
        self.owners = np.arange(self.full.n_classes).repeat(self.full.class_sizes)
        new = self.rng.permutation(np.flatnonzero(~np.isin(row_hashes(Z), row_hashes(X))))
        if len(new := new[apportioned(self.owners[new], SUPPORT_ROWS, 0)]):
            self.real = self.real.joined(self._labelled(Z[new]))

    def _search(self) -> tuple[Model, Change] | None:
        """Grow the size until it is allowed, and then bisect."""
        Z: Matrix = self.full.vectors
        most = MOST_VECTORS * Z.shape[0] // np.sort(self.full.class_sizes)[-2:].sum()
        if self.n_vectors is not None:
            return self._fit(min(self.n_vectors, most)) if self.n_vectors < Z.shape[0] else None
        # Sparse vectors fill in, so fewer of them may still make a larger model.
        most = min(most, Z.shape[0] * 2 // 3, max(Z.size, FEW_VALUES) // Z.shape[1])
        best, failed, passed, size = None, self.least - 1, np.inf, self.least
        while failed < size <= most and passed > max(failed + 1, SIZE_RATIO * failed):
            small, change = self._fit(size)
            if change.is_allowed:
                best, passed = (small, change), size
            else:
                failed = size
            growth = 4 if change.overall > 2 * self.max_change else 2
            size = round((failed * passed) ** 0.5) if best else min(most, growth * size)
        return best

    def _fit(self, size: int) -> tuple[Model, Change]:
        owners = self.owners[apportioned(self.owners, size, 1)]
        sizes = np.bincount(owners, minlength=self.full.n_classes)
        objective = Objective(self.full, self._examples(size), sizes, self.n_threads)
        n_steps = int(np.clip(CHEAP_WORK / objective.work, LEAST_STEPS, MOST_STEPS))
        if objective.is_regression:  # every digit counts there, and not only the signs
            n_steps *= 2
        if self.progress is not None:
            self.progress.expect(1)
        steps = descend(objective, best := objective.start(self._centroids(sizes)))
        for _ in range(n_steps):
            best = next(steps, best)
            if self.progress is not None:
                self.progress.advance(1 / n_steps, f"{size} vectors")
        small = objective.model_of(best)
        return small, self._change(small)

    def _examples(self, size: int) -> Examples:
        """Enough rows that so many vectors do not overfit them."""
        (n_rows, width), has_no_classes = self.real.rows.shape, self.full.classes is None
        most = _rows_that_fit(self.real.rows.size / n_rows)
        wanted = max(LEAST_MIXED_ROWS, min(most, 2 * size * (width + self.full.n_classes)))
        data = self.real.take(apportioned(self.real.labels, max(LEAST_REAL_ROWS, wanted), 0.5))
        # Real rows say little about outliers, or about where a rare class ends.
        has_rare_class = np.bincount(data.labels, minlength=self.full.n_classes).min() < FEW_ROWS
        count = max(wanted - n_rows, (has_no_classes or has_rare_class) * len(data.labels) // 4)
        if (lacking := count - len(self.mixed.labels)) > 0:
            rows = mixtures(self.real, lacking, REACH.get(self.full.svm_type, 0), self.rng)
            self.mixed = self.mixed.joined(self._labelled(rows))
        return data.joined(self.mixed.take(np.arange(count)))

    def _centroids(self, sizes: Indices) -> Matrix:
        """The means of clusters among each class's support vectors."""
        Z: Matrix = self.full.vectors
        parts = []
        for label in np.flatnonzero(sizes):
            own = self.rng.permutation(np.flatnonzero(self.owners == label))
            parts.append(centroids(Z[own[: CLUSTER_ROWS * sizes[label]]], sizes[label], self.rng))
        return stacked(parts)

    def _change(self, small: Model) -> Change:
        old, new = self.held_out, self._labelled(self.held_out.rows, small)
        changes = (old.labels != new.labels).astype(float)
        counts, lost = np.bincount(old.labels), np.bincount(old.labels, changes)
        if small.svm_type.endswith("svr"):
            changes = (old.values - new.values) ** 2 / (old.values.var() or 1)
        # The best of several sizes flatters itself, so it must pass by a standard error.
        is_allowed = changes.mean() + changes.std() / len(changes) ** 0.5 <= self.max_change
        is_allowed &= (lost <= CLASS_FACTOR * self.max_change * counts + 0.5).all()
        return Change(float(changes.mean()), float(max(lost / counts.clip(1))), bool(is_allowed))
