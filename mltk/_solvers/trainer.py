"""The one place where a kernel SVM's fit is put together."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np

from .arrays import Indices, Matrix
from .calibration import calibrate
from .dual.problem import Progress
from .kernels.functions import Gram, KernelFunction
from .kernels.storing import Usage
from .task import Options, Task, WarmStart
from .training import Fit, train, train_path

# What fits cost, as multiples of a plain one.
WARM_FIT, CALIBRATION = 0.5, 3


@dataclass(frozen=True)
class KernelTrainer:
    """Trains one task on the rows X: once, along a path of C, or without each of some folds.

    With a `calibration` generator, which draws its folds, a classifier's fits get sigmoids.
    """

    function: KernelFunction
    X: Matrix
    task: Task
    options: Options
    calibration: np.random.RandomState | None = None
    progress: Progress | None = None

    def fit(self, init: WarmStart | None = None) -> Fit:
        """Train on all rows."""
        fit = train(self._gram(1, 1), self.task, self.options, init, progress=self.progress)
        return self._calibrated(fit, self.task, self.calibration)

    def path(self, Cs: Sequence[float], init: WarmStart | None = None) -> Iterator[Fit]:
        """Yield a fit for each of the rising `Cs`, started from the one before.

        A fit without sigmoids that no larger C can change is yielded again, as the same object.
        """
        gram = self._gram(len(Cs), 1 + WARM_FIT * (len(Cs) - 1))
        init = init if self.options.max_steps < 0 else None
        fits = train_path([(gram, self.task, init)], Cs, self.options, progress=self.progress)
        for C, [fit] in zip(Cs, fits, strict=True):
            yield self._calibrated(fit, replace(self.task, C=C), deepcopy(self.calibration))

    def folds(self, held_out: Sequence[Indices]) -> Iterator[Fit]:
        """Yield a fit without each of these sets of rows."""
        gram = self._gram(len(held_out), len(held_out))
        for task in map(self.task.without, held_out):
            fit = train(gram, task, self.options, progress=self.progress)
            yield self._calibrated(fit, task, deepcopy(self.calibration))

    def _gram(self, n_models: int, n_fits: float) -> Gram:
        n_fits += CALIBRATION * n_models * (self.calibration is not None)
        options = self.options
        usage = Usage(options.cache_bytes, options.n_threads, self.task.n_classes, n_fits)
        return self.function.gram(self.X, usage)

    def _calibrated(self, fit: Fit, task: Task, rng: np.random.RandomState | None) -> Fit:
        if rng is None or task.classes is None:
            return fit
        return calibrate(fit.gram, task, fit, self.options, rng, progress=self.progress)
