"""How well given vectors can imitate a model, and which way they should move.

The coefficients are solved for at every evaluation (variable projection), so the loss depends on
the vectors alone. A regression's loss is the squared error. Where only signs decide, it is the
cross-entropy between the two models' sigmoids, and the solve is one Newton step.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from scipy.special import expit

from ..arrays import Floats, Indices, Matrix
from ..models import Model, class_pairs, pairs_of_classes
from ..parallel import Worker, run_jobs, useful_threads
from ..rows import centre_of, densified_if_full, subtract
from .examples import Examples

Reals: TypeAlias = NDArray[np.floating[Any]]

SHARPNESS = 3.0  # the sigmoid is at 95% on the margin
VALUE_WEIGHT = 0.03  # this much squared error keeps the values in place far from the boundary
RIDGE = {np.float32: 3e-6, np.float64: 1e-9}  # as a share of the normal equations' mean diagonal
FLOAT32_NORMS = 0.1, 300  # outside these typical squared norms, float32 blurs the kernel values
LEAST_EXPONENT = -20  # products of smaller kernel values would be denormal, and slow
BATCH_ENTRIES, LEAST_BATCH_ROWS = 1 << 18, 1024
KEPT_ENTRIES = 1 << 25  # further kernel values are computed twice
WAITING_ENTRIES = 1 << 23  # the batches' results are added up when they hold this many values
MOST_SPARSE_VALUES = 1 << 22  # the vectors of sparse rows fill in, so they get only common features


class RowBatch(NamedTuple):
    """Rows that count in the same pairs. A row is [x, 1, -|x|^2], centred and scaled."""

    rows: Matrix
    pairs: Indices
    targets: Reals  # (n_pairs, n_rows), as are all values here
    weight: float


class Imitation(NamedTuple):
    """Vectors, with their best coefficients and the values of those on each batch."""

    vectors: Reals
    coef: list[Reals]  # for each pair: its members' coefficients, then the shift of its intercept
    values: list[Reals]
    loss: float
    gradient: Reals
    curvature: Floats  # roughly, the loss's second derivative in each vector


def spread(A: Matrix, columns: Indices, width: int) -> Matrix:
    """Sparse A with its columns moved to these places."""
    return sp.csr_array((A.data, columns[A.indices], A.indptr), (A.shape[0], width))


class Objective:
    """The loss on some examples, for vectors in classes of the given sizes."""

    def __init__(self, model: Model, data: Examples, sizes: Indices, n_threads: int | None) -> None:
        self.model, self.sizes = model, sizes
        self.is_regression, n_vectors = model.svm_type.endswith("svr"), sizes.sum()
        self.owners = np.arange(len(sizes)).repeat(sizes)
        self.classes = class_pairs(len(sizes)) if len(sizes) > 1 else np.zeros((1, 2), int)
        # The last row of a batch's kernel values is the constant feature.
        self.members = [
            np.r_[np.flatnonzero((self.owners == a) | (self.owners == b)), n_vectors]
            for a, b in self.classes
        ]
        self.unit = float(data.values.std() if self.is_regression else np.median(abs(data.values)))
        self.unit = (self.unit if model.classes is None else min(1, self.unit)) or 1.0
        self.offsets = model.intercept[:, None] / self.unit
        self.batches = list(self._batches(self._extended(data.rows), data))
        work = len(data.labels) * n_vectors * (len(self.features) + len(self.members[0]))
        self.work, self.n_threads = work, useful_threads(n_threads, work)

    def _extended(self, X: Matrix) -> Matrix:
        full: Matrix = self.model.vectors
        self.centre, self.scale = centre_of(full), self.model.function.gamma**0.5
        X, self.features = subtract(X, self.centre) * self.scale, np.arange(X.shape[1])
        norms = (X * X).sum(axis=1)
        is_plain = FLOAT32_NORMS[0] <= np.quantile(norms, 0.95) <= FLOAT32_NORMS[1]
        self.dtype: Any = np.float32 if is_plain and norms.max() < 1e30 else np.float64
        columns = np.column_stack([np.ones(len(norms)), -norms])
        if not sp.issparse(X):
            return np.concatenate([X, columns], axis=1, dtype=self.dtype)
        used, counts = np.unique(full.indices, return_counts=True)
        self.features = np.sort(used[np.argsort(-counts)[: MOST_SPARSE_VALUES // len(self.owners)]])
        return densified_if_full(sp.hstack([X[:, self.features], columns], "csr", self.dtype))

    def _batches(self, rows: Matrix, data: Examples) -> Iterator[RowBatch]:
        size = max(LEAST_BATCH_ROWS, BATCH_ENTRIES // len(self.owners))
        targets = (data.values / self.unit).astype(self.dtype)
        for label in np.unique(data.labels):
            own = np.flatnonzero(data.labels == label)
            pairs = pairs_of_classes(len(self.sizes))[label] if len(self.classes) > 1 else [0]
            weight = (len(targets) / len(own)) ** 0.5  # halfway to equal weights for all classes
            for part in np.array_split(own, -(-len(own) // size)):
                yield RowBatch(rows[part], np.asarray(pairs), targets[part].T.copy(), weight)

    def start(self, vectors: Matrix) -> Imitation:
        """The imitation by vectors that are in the model's own coordinates."""
        Z = vectors[:, self.features]
        Z = ((Z.toarray() if sp.issparse(Z) else Z) - self.centre[self.features]) * self.scale
        first = self.at(Z.astype(self.dtype), [batch.targets for batch in self.batches])
        return first if self.is_regression else self.at(first.vectors, first.values)

    def model_of(self, imitation: Imitation) -> Model:
        """The imitation as an ordinary model."""
        Z = imitation.vectors.astype(float) / self.scale
        if sp.issparse(self.model.vectors):
            Z = spread(sp.csr_array(Z), self.features, len(self.centre))
        coef = np.zeros((len(self.model.coef), len(self.owners)))
        for (a, b), members, solved in zip(self.classes, self.members, imitation.coef, strict=True):
            against = np.where(self.owners[members[:-1]] == b, a, b - 1)
            coef[against, members[:-1]] = self.unit * solved[:-1]
        shifts = self.unit * np.array([solved[-1] for solved in imitation.coef])
        return replace(
            self.model,
            support=np.arange(0),
            vectors=subtract(Z, -self.centre),
            class_sizes=self.sizes,
            coef=coef,
            intercept=self.model.intercept + shifts,
        )

    def at(self, Z: Reals, guesses: list[Reals]) -> Imitation:
        """Solve for the coefficients, with the loss expanded around the guessed values."""
        right = np.column_stack([2 * Z, -(Z * Z).sum(axis=1), np.ones(len(Z), Z.dtype)])
        ends = np.cumsum([batch.rows.shape[0] * len(Z) for batch in self.batches])
        kept: dict[int, Reals] = {}

        def forward(k: int) -> tuple[Any, list[Reals]]:
            K = self._kernel(right, self.batches[k])
            if ends[k] <= KEPT_ENTRIES:
                kept[k] = K
            expansion = self._expansion(self.batches[k], guesses[k])
            return expansion, list(self._normal_equations(self.batches[k], K, *expansion))

        def backward(k: int) -> tuple[Reals, float, Reals]:
            K = kept.pop(k) if k in kept else self._kernel(right, self.batches[k])
            return self._loss(self.batches[k], K, coef, *expansions[k])

        systems, expansions = [np.zeros((len(each) + 1,) * 2) for each in self.members], []
        for batch, (expansion, parts) in zip(self.batches, self._map(forward), strict=True):
            expansions.append(expansion)
            for pair, part in zip(batch.pairs, parts, strict=True):
                systems[pair] += part
        coef, curvature, loss = self._solve(systems)
        values, pulls = [], np.zeros_like(right)
        for fitted, own_loss, own_pulls in self._map(backward):
            values.append(fitted)
            loss, pulls = loss + own_loss, pulls + own_pulls
        return Imitation(
            Z, coef, values, loss, 2 * (pulls[:, :-2] - pulls[:, -2:-1] * Z), curvature
        )

    def _map(self, function: Callable[[int], Any]) -> Iterator[Any]:
        """The results for all batches, in order, with a bounded number in memory."""

        def job(k: int, worker: Worker) -> Any:
            worker.poll()
            return function(k)

        jobs, n_vectors = range(len(self.batches)), len(self.owners)
        step = max(self.n_threads, WAITING_ENTRIES // n_vectors // (n_vectors + len(self.features)))
        for first in jobs[::step]:
            yield from run_jobs(job, jobs[first : first + step], self.n_threads)

    def _kernel(self, right: Reals, batch: RowBatch) -> Reals:
        K = np.empty((len(right) + 1, batch.rows.shape[0]), self.dtype)
        np.exp(np.clip(right @ batch.rows.T, LEAST_EXPONENT, 0, out=K[:-1]), out=K[:-1])
        # A one-class model keeps its intercept, so that whatever is far away stays an outlier.
        K[-1] = self.model.svm_type != "one_class"
        return K

    def _expansion(self, batch: RowBatch, guess: Reals) -> tuple[Reals, Reals]:
        """The weights and the responses of the least squares that stand for the loss."""
        if self.is_regression:
            return np.ones_like(guess), batch.targets
        p, pull = expit(SHARPNESS * guess), VALUE_WEIGHT / (1 + batch.targets**2)
        error = p - expit(SHARPNESS * batch.targets)
        weights = np.maximum(p * (1 - p), abs(error) / 2) + pull  # the second term damps the step
        slopes = error / SHARPNESS + pull * (guess - batch.targets)
        return batch.weight * weights, guess - slopes / weights

    def _normal_equations(
        self, batch: RowBatch, K: Reals, weights: Reals, responses: Reals
    ) -> Iterator[Reals]:
        """For each pair, the weighted products among its features and, last, its responses."""
        responses = responses - self.offsets[batch.pairs].astype(K.dtype)
        for pair, roots, response in zip(batch.pairs, np.sqrt(weights), responses, strict=True):
            F = np.empty((len(self.members[pair]) + 1, len(roots)), K.dtype)
            K.take(self.members[pair], 0, F[:-1], "clip")
            F[-1] = response
            F *= roots
            yield F @ F.T

    def _solve(self, systems: list[Floats]) -> tuple[list[Reals], Floats, float]:
        """The pairs' coefficients, the vectors' curvature, and the ridge's part of the loss."""
        coef, curvature, penalty = [], np.zeros(len(self.owners) + 1), 0.0
        for system, members in zip(systems, self.members, strict=True):
            H, diagonal = system[:-1, :-1], system.diagonal()[:-1].copy()
            ridge = RIDGE[self.dtype] * diagonal.mean() + 1e-12
            np.fill_diagonal(H, diagonal + ridge)
            coef.append(solved := np.linalg.solve(H, system[-1, :-1]))
            curvature[members] += solved**2 * diagonal
            penalty += ridge * solved @ solved / 2
        return coef, curvature[:-1], penalty

    def _loss(
        self, batch: RowBatch, K: Reals, coef: list[Reals], weights: Reals, responses: Reals
    ) -> tuple[Reals, float, Reals]:
        """A batch's values and loss, and its rows' sum for each vector, weighted by their pull."""
        C = np.zeros((len(batch.pairs), len(K)), K.dtype)
        for row, pair in zip(C, batch.pairs, strict=True):
            row[self.members[pair]] = coef[pair]
        values = C @ K + self.offsets[batch.pairs].astype(K.dtype)
        losses = (values - batch.targets) ** 2 / 2
        if not self.is_regression:
            sharp, wanted = SHARPNESS * values, expit(SHARPNESS * batch.targets)
            entropy = np.maximum(sharp, 0) + np.log1p(np.exp(-abs(sharp))) - wanted * sharp
            losses = entropy / SHARPNESS**2 + VALUE_WEIGHT / (1 + batch.targets**2) * losses
        K *= np.dot(C.T, weights * (values - responses))
        return values, batch.weight * losses.sum(dtype=float), K[:-1] @ batch.rows
