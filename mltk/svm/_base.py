"""What all five estimators share: fitting, the fitted state, and decision values."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Tags, _safe_indexing, gen_batches
from sklearn.utils.validation import check_is_fitted

from .._solvers.arrays import Floats, Indices, Matrix
from .._solvers.dual.problem import Outcome, Problem, Progress, Settings, Solution
from .._solvers.dual.solve import Trainer
from .._solvers.kernels.functions import TrainingKernel
from ._coefficients import Coefficients
from ._data import count_rows, public_sparse, row_weights
from ._fitted import coefficients_of, support_of
from ._gamma import resolve_gamma
from ._kernels import KernelParameter, Named, kernel_source
from ._linear import weight_vectors
from ._parameters import check_parameters
from ._pickling import VersionedEstimator
from ._reporting import progress_bar, refuse_unbounded, warn_if_uncertified
from ._warm_start import WarmStart

BATCH_VALUES = 1 << 21  # decision values, or a custom kernel's values, alive at once
LARGEST_COST = 1e270  # stands in for an infinite C, and leaves room to add


class Trained(NamedTuple):
    """The result of training, in LIBSVM's signs."""

    support: Indices
    class_sizes: Sequence[int] | Indices
    coef: Floats
    solutions: list[Solution]  # one per decision function
    folds: Sequence[Solution] = ()  # solved on the side, for probabilities


@dataclass(frozen=True)
class KnownValues:
    """Stands in for rows whose decision values the caller has, as `_map_values` would find them."""

    values: Floats


class BaseSVM(VersionedEstimator, ABC):
    """A kernel machine. Subclasses say which problems to solve, and what the values mean."""

    kernel: KernelParameter
    degree: int
    gamma: float | str
    coef0: float
    tol: float
    shrinking: bool
    cache_size: float
    verbose: bool | int
    max_iter: int
    n_threads: int | None
    warm_start: bool

    _problem_noun = "problem"

    @property
    def _sign(self) -> float:
        """The public coefficients over LIBSVM's."""
        return 1.0

    @abstractmethod
    def _train(
        self, trainer: Trainer, y: NDArray[Any], weights: Floats, previous: WarmStart | None
    ) -> Trained:
        """Solve this estimator's problems, and set the attributes that only it has."""

    def _fit(self, X: Any, y: Any, sample_weight: ArrayLike | None) -> Self:
        """Fit a copy and then take its state, so that a failure leaves this one as it was."""
        check_parameters(type(self).__name__, vars(self))
        draft = object.__new__(type(self))
        draft.__dict__ = {
            name: value
            for name, value in vars(self).items()
            if name not in ("n_features_in_", "feature_names_in_")
        }
        X, y = kernel_source(self.kernel).check_training(draft, X, y)
        solutions = draft._fit_checked(X, y, row_weights(sample_weight, len(y)))
        self.__dict__ = draft.__dict__
        warn_if_uncertified(solutions, self.tol)
        return self

    def _fit_checked(
        self,
        X: Any,
        y: NDArray[Any],
        weights: Floats,
        kernel: TrainingKernel | None = None,
        observer: Progress | None = None,
    ) -> list[Solution]:
        """Fit on validated data, with its kernel if the caller has that ready. Never warns.

        Unless the fit is verbose, `observer` follows it, and may stop it by raising.
        """
        previous = self._previous_fit(len(y)) if self.warm_start else None
        self._kernel = self._resolve_kernel(X, weights)
        self.gamma_ = self._kernel[1]
        self._fitted_C = float(getattr(self, "C", 1))
        kernel = kernel or kernel_source(*self._kernel).gram(X)
        with progress_bar(type(self).__name__, self._problem_noun, bool(self.verbose)) as bar:
            progress = observer if bar is None else bar
            settings = Settings(self.tol, self.shrinking, self.max_iter, progress=progress)
            trainer = Trainer(kernel, settings, self.cache_size * 2**20, self.n_threads)
            trained = self._train(trainer, y, weights, previous)
        self._store_model(X, trained)
        self._store_certificate(trained)
        return [*trained.solutions, *trained.folds]

    def _resolve_kernel(self, X: Any, weights: Floats) -> tuple[KernelParameter, float, int, float]:
        """The arguments of `kernel_source`: plain values, so that pickles need no solver class."""
        has_gamma = self.kernel in ("poly", "rbf", "sigmoid")
        gamma = resolve_gamma(self.gamma, X, weights) if has_gamma else 0.0
        return self.kernel, gamma, int(self.degree), float(self.coef0)

    def _previous_fit(self, n_rows: int) -> WarmStart | None:
        if not hasattr(self, "_fitted_C"):
            return None
        growth = float(getattr(self, "C", 1)) / self._fitted_C
        return WarmStart.of(self.support_, self._coefficients().coef, n_rows, growth)

    def _costs(self, weights: Floats) -> Floats:
        """Each row's C. Only those of rows with weight mean anything."""
        with np.errstate(over="ignore", invalid="ignore"):
            return np.minimum(self._fitted_C * weights, LARGEST_COST)

    def _solve_all(
        self, trainer: Trainer, formulations: Sequence[Callable[[], Problem]], sizes: Sequence[int]
    ) -> list[Solution]:
        solutions = trainer.solve_all(formulations, sizes)
        refuse_unbounded(solutions, self._fitted_C, LARGEST_COST)
        return solutions

    def _train_alone(
        self, trainer: Trainer, problem: Problem, previous: WarmStart | None
    ) -> Trained:
        """Solve an estimator's only problem, and add up the variables that share a row."""
        if previous:
            problem = previous.apply(problem)
        [solution] = self._solve_all(trainer, [lambda: problem], [len(problem.rows)])
        coef = np.bincount(solution.rows, solution.beta).astype(float)
        support = np.flatnonzero(coef)
        return Trained(support, [len(support)], coef[None, support], [solution])

    def _store_model(self, X: Any, trained: Trained) -> None:
        source = kernel_source(*self._kernel)
        kept, is_named = source.keep(X, trained.support), isinstance(source, Named)
        public_form = public_sparse if is_named and sp.issparse(X) else np.asarray
        self.support_: NDArray[Any] = trained.support.astype(np.int32)
        self.support_vectors_: Matrix = public_form(kept) if is_named else np.empty((0, 0))
        self._support_objects = kept if callable(self.kernel) else None
        self.n_support_ = np.array(trained.class_sizes, dtype=np.int32)
        self.dual_coef_: Matrix = public_form(self._sign * trained.coef)
        self.intercept_ = self._sign * np.array([each.intercept for each in trained.solutions])
        self.shape_fit_ = X.shape if hasattr(X, "shape") else (len(X),)

    def _store_certificate(self, trained: Trained) -> None:
        self.objective_ = np.array([-each.objective for each in trained.solutions])
        self.kkt_violation_ = np.array([each.violation for each in trained.solutions])
        self.n_iter_ = self._count_steps(trained.solutions)
        outcomes = {each.outcome for each in (*trained.solutions, *trained.folds)}
        self.fit_status_ = int(outcomes != {Outcome.CERTIFIED})

    @staticmethod
    def _count_steps(solutions: Sequence[Solution]) -> Any:
        return solutions[0].n_steps

    @property
    def coef_(self) -> Matrix:
        """Each decision function's weights, read-only. Only the linear kernel has them."""
        self._check_fitted()
        if self._kernel[0] != "linear":
            raise AttributeError("coef_ is only available with a linear kernel.")
        coef = self._sign * weight_vectors(support_of(self), self._coefficients())
        coef = public_sparse(coef) if sp.issparse(coef) else coef
        (coef.data if sp.issparse(coef) else coef).flags.writeable = False
        return coef

    def _check_fitted(self) -> None:
        if not hasattr(self, "_kernel"):  # the usual case, without the cost of building tags
            check_is_fitted(self, "_kernel")

    def _coefficients(self) -> Coefficients:
        return coefficients_of(self, self._sign)

    def _map_values(self, X: Any, function: Callable[[Floats], NDArray[Any]]) -> NDArray[Any]:
        """Join function(values) over batches of rows, which bounds the memory.

        The values are (n_functions, n_rows), in LIBSVM's signs.
        """
        self._check_fitted()
        if isinstance(X, KnownValues):
            return function(X.values.copy())
        source = kernel_source(*self._kernel)
        X, model, support = source.check_new(self, X), self._coefficients(), support_of(self)

        def of_batch(rows: Any) -> NDArray[Any]:
            values = np.zeros((len(model.intercept), count_rows(rows)))
            with np.errstate(over="ignore", invalid="ignore"):
                if model.coef.size:
                    values = model.add_up(source.expand(rows, support, model, self.n_threads))
                values += model.intercept[:, None]
            if not np.isfinite(values).all():
                raise ValueError("The decision values are too large to stay finite. Rescale X.")
            return function(values)

        row_values = len(model.intercept) + (not isinstance(source, Named)) * model.coef.shape[1]
        batch_size = max(64, BATCH_VALUES // row_values)
        if count_rows(X) <= batch_size:
            return of_batch(X)
        batches = gen_batches(count_rows(X), batch_size)
        return np.concatenate([of_batch(_safe_indexing(X, rows)) for rows in batches])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = self.kernel != "precomputed"
        return tags
