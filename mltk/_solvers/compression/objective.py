"""How well given vectors can imitate a model, and which way they should move.

The coefficients are solved for at every evaluation (variable projection), so the loss depends on
the vectors alone. A regression's loss is the squared error. Where only signs decide, it is the
cross-entropy between the two models' sigmoids, and the solve is one Newton step.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.special import expit

from ..arrays import Floats, Indices, Matrix
from ..models import Model
from ..parallel import Worker, run_jobs, useful_threads
from ..rows import centre_of, densified_if_full, subtract
from .examples import Examples
from .pairs import PairRegressions, Reals

SHARPNESS = 3.0  # the sigmoid is at 95% on the margin
VALUE_WEIGHT = 0.03  # this much squared error keeps the values in place far from the boundary
RIDGE = {np.float32: 3e-6, np.float64: 1e-9}  # as a share of the normal equations' mean diagonal
FLOAT32_NORMS = 0.1, 300  # outside these typical squared norms, float32 blurs the kernel values
LEAST_EXPONENT = -20  # products of smaller kernel values would be denormal, and slow
BATCH_ENTRIES, LEAST_BATCH_ROWS = 1 << 18, 1024
KEPT_ENTRIES = 36_000_000  # further kernel values are computed twice
WAITING_ENTRIES = 1 << 23  # the batches' results are added up when they hold this many values
MOST_SPARSE_VALUES = 1 << 22  # the vectors of sparse rows fill in, so they get only common features
# In the unit of `costs`: a kernel value beside its products, a value's loss, and NumPy's calls.
ENTRY_WORK, VALUE_WORK, BATCH_WORK = 100, 1000, 1e7


class RowBatch(NamedTuple):
    """Rows that count in the same pairs. A row is [x, 1, -|x|^2], centred and scaled."""

    rows: Matrix
    label: int
    targets: Reals  # a row per pair of this class, as all values here have
    weight: float


class Imitation(NamedTuple):
    """Vectors, with their best coefficients and the values of those on each batch."""

    vectors: Reals
    coef: Floats
    shifts: Floats  # these are added to the full model's intercepts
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
        self.model, self.sizes, self.pairs = model, sizes, PairRegressions(sizes)
        self.is_regression, self.n_vectors = model.svm_type.endswith("svr"), int(sizes.sum())
        self.unit = float(data.values.std() if self.is_regression else np.median(abs(data.values)))
        self.unit = (self.unit if model.classes is None else min(1, self.unit)) or 1.0
        self.offsets = model.intercept / self.unit
        self.batches = list(self._batches(self._extended(data.rows), data))
        ends = np.cumsum([batch.rows.shape[0] * self.n_vectors for batch in self.batches])
        self.kept = [self._room_for(each) for each in self.batches[: sum(ends <= KEPT_ENTRIES)]]
        width = self.batches[0].rows.size / self.batches[0].rows.shape[0]
        entry_work = ENTRY_WORK + width + self.n_vectors / data.values.shape[1]
        work = len(data.labels) * self.n_vectors * entry_work + VALUE_WORK * data.values.size
        calls = BATCH_WORK * len(self.batches)  # threads only take turns at these
        self.work, self.n_threads = work + calls, useful_threads(n_threads, work - 2 * calls)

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
        self.features = np.sort(used[np.argsort(-counts)[: MOST_SPARSE_VALUES // self.n_vectors]])
        return densified_if_full(sp.hstack([X[:, self.features], columns], "csr", self.dtype))

    def _batches(self, rows: Matrix, data: Examples) -> Iterator[RowBatch]:
        size = max(LEAST_BATCH_ROWS, BATCH_ENTRIES // self.n_vectors)
        targets = (data.values / self.unit).astype(self.dtype)
        for label in np.unique(data.labels):
            own = np.flatnonzero(data.labels == label)
            weight = (len(targets) / len(own)) ** 0.5  # halfway to equal weights for all classes
            for part in np.array_split(own, -(-len(own) // size)):
                yield RowBatch(rows[part], label % len(self.sizes), targets[part].T.copy(), weight)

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
        return replace(
            self.model,
            support=np.arange(0),
            vectors=subtract(Z, -self.centre),
            class_sizes=self.sizes,
            coef=self.unit * imitation.coef,
            intercept=self.model.intercept + self.unit * imitation.shifts,
        )

    def at(self, Z: Reals, guesses: list[Reals]) -> Imitation:
        """Solve for the coefficients, with the loss expanded around the guessed values."""
        right = np.column_stack([2 * Z, -(Z * Z).sum(axis=1), np.ones(len(Z), Z.dtype)])

        def forward(k: int) -> tuple[Reals, Reals, Any]:
            batch, K = self.batches[k], self._kernel(right, k)
            weights, responses = self._expansion(batch, guesses[k])
            offsets = self.offsets[self.pairs.of_class[batch.label], None]
            return (
                weights,
                responses,
                self.pairs.terms(batch.label, K, weights, responses - offsets),
            )

        def backward(k: int) -> tuple[Reals, float, Reals]:
            batch, (weights, responses) = self.batches[k], expansions[k]
            K = (self.kept[k] if k < len(self.kept) else self._kernel(right, k))[:-1]
            C = self.pairs.coef_of_class(coef, batch.label).astype(K.dtype)
            values = C @ K
            values += (self.offsets + shifts)[self.pairs.of_class[batch.label], None]
            K *= np.dot(C.T, weights * (values - responses))
            return values, self._loss(batch, values), K @ batch.rows

        systems, expansions = self.pairs.empty_systems(), []
        for weights, responses, terms in self._map(forward):
            expansions.append((weights, responses))
            for group, places, sums in terms:
                systems[group][places] += sums
        coef, shifts, curvature, loss = self.pairs.solve(systems, RIDGE[self.dtype])
        values, pulls = [], np.zeros_like(right)
        for own_values, own_loss, own_pulls in self._map(backward):
            values.append(own_values)
            loss, pulls = loss + own_loss, pulls + own_pulls
        gradient = 2 * (pulls[:, :-2] - pulls[:, -2:-1] * Z)
        return Imitation(Z, coef, shifts, values, loss, gradient, curvature)

    def _map(self, function: Callable[[int], Any]) -> Iterator[Any]:
        """The results for all batches, in order, with a bounded number in memory."""

        def job(k: int, worker: Worker) -> Any:
            worker.poll()
            return function(k)

        result_size = self.n_vectors * (self.n_vectors + len(self.features))
        jobs, step = range(len(self.batches)), max(self.n_threads, WAITING_ENTRIES // result_size)
        for first in jobs[::step]:
            yield from run_jobs(job, jobs[first : first + step], self.n_threads)

    def _room_for(self, batch: RowBatch) -> Reals:
        return np.empty((self.n_vectors + 1, batch.rows.shape[0]), self.dtype)

    def _kernel(self, right: Reals, k: int) -> Reals:
        """The kernel values on a batch, and then the constant feature."""
        batch = self.batches[k]
        K = self.kept[k] if k < len(self.kept) else self._room_for(batch)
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

    def _loss(self, batch: RowBatch, values: Reals) -> float:
        losses = (values - batch.targets) ** 2 / 2
        if not self.is_regression:
            sharp, wanted = SHARPNESS * values, expit(SHARPNESS * batch.targets)
            entropy = np.maximum(sharp, 0) + np.log1p(np.exp(-abs(sharp))) - wanted * sharp
            losses = entropy / SHARPNESS**2 + VALUE_WEIGHT / (1 + batch.targets**2) * losses
        return batch.weight * float(losses.sum(dtype=float))
