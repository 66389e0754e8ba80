"""The cross-validation loop, behind probabilities, `mltk train -v` and the search."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from .arrays import Indices
from .dual.problem import Progress
from .kernels.functions import Gram
from .parallel.pool import CancelToken
from .task import Options, Task, WarmStart
from .training import Fit, Job, train_batch, train_path

Result = TypeVar("Result")

BATCH_COEFFICIENTS = 1 << 22  # the folds that are trained together may have this many in all


@dataclass(frozen=True)
class Fold(Generic[Result]):
    """A task to train without its `held_out` rows, and what to compute from each fit."""

    gram: Gram
    task: Task
    evaluate: Callable[[Fit], Result]
    held_out: Indices | None = None  # None if the task already lacks them
    init: WarmStart | None = None

    def job(self) -> Job:
        """The arguments of training."""
        task = self.task if self.held_out is None else self.task.without(self.held_out)
        return self.gram, task, self.init


def cross_validate(
    folds: Sequence[Fold[Result]],
    options: Options,
    Cs: Sequence[float] | None = None,
    *,
    progress: Progress | None = None,
    cancel: CancelToken | None = None,
) -> Iterator[list[Result]]:
    """Yield every fold's result, for each of the rising `Cs` or once for the tasks' own C."""
    if Cs is not None:
        jobs = [fold.job() for fold in folds]
        for fits in train_path(jobs, Cs, options, progress=progress, cancel=cancel):
            yield [fold.evaluate(fit) for fold, fit in zip(folds, fits, strict=True)]
        return
    results: list[Result] = []
    size = max(1, BATCH_COEFFICIENTS // max(len(f.task.y) * f.task.n_classes for f in folds))
    for batch in (folds[start : start + size] for start in range(0, len(folds), size)):
        fits = train_batch([f.job() for f in batch], options, progress=progress, cancel=cancel)
        results += [fold.evaluate(fit) for fold, fit in zip(batch, fits, strict=True)]
    yield results


def stratified_folds(strata: NDArray[Any], n_folds: int, rng: np.random.RandomState) -> Indices:
    """Each row's fold, with every stratum spread evenly. Strata of any size are accepted."""
    order = rng.permutation(len(strata))
    order = order[np.argsort(strata[order], kind="stable")]
    folds = np.empty(len(strata), dtype=np.intp)
    folds[order] = np.arange(len(strata)) % n_folds
    return folds
