"""The one place where a kernel SVM's fit is put together."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from .. import costs
from ..arrays import Indices, Matrix
from ..dual import Options, ProblemBatch, Solutions, Timings, solve_all
from ..kernels import Gram, KernelFunction, Usage, choose
from ..reporting import ProgressMeter
from .assembly import Fit, assemble
from .calibration import calibrate
from .copies import Merger, copies_in
from .formulation import formulate
from .task import Task
from .warm_start import WarmStart

BATCH_COEFFICIENTS = 1 << 22  # the folds that are trained together may have this many in all


class Backend:
    """Where the work is done. This one uses the threads of the calling process."""

    def place(self, gram: Gram) -> Gram:
        """The same matrix, as the solver is to reach it."""
        return gram

    def solve(
        self,
        gram: Gram,
        batches: Sequence[ProblemBatch],
        options: Options,
        progress: ProgressMeter | None,
    ) -> list[Solutions]:
        """Solve problems on a matrix that `place` returned."""
        return solve_all(gram, batches, options, progress)


@dataclass(frozen=True)
class KernelTrainer:
    """Trains one task on the rows X: once, along a path of C, or without each of some folds.

    With a `calibration` generator, which draws its folds, a classifier's fits get sigmoids.
    `timings` adds up where the time of all its fits went.
    """

    function: KernelFunction
    X: Matrix
    task: Task
    options: Options
    calibration: np.random.RandomState | None = None
    progress: ProgressMeter | None = None
    backend: Backend = field(default_factory=Backend)
    timings: Timings = field(default_factory=Timings)

    def fit(self, init: WarmStart | None = None) -> Fit:
        """Train on all rows."""
        with self.timings.serial_phase("prepare"):
            gram = self._gram(n_models=1, n_fits=1)
        [fit] = self._train(gram, [self.task], init)
        return self._calibrated(fit, self.task, self.calibration)

    def path(self, Cs: Sequence[float]) -> Iterator[Fit]:
        """Yield a fit for each of the rising `Cs`, started from the one before."""
        gram = self._gram(len(Cs), 1 + costs.WARM_FIT * (len(Cs) - 1))
        may_resume = self.options.max_steps < 0  # a head start would change where a fit stops
        init, is_final = None, False  # a fit is final if no larger C can change it
        for place, C in enumerate(Cs):
            task = replace(self.task, C=C)
            if not is_final:
                saves = may_resume and place + 1 < len(Cs)
                [fit] = self._train(gram, [task], init if may_resume else None, saves)
                is_certified = not fit.report.outcome.any()
                has_only_bounds = task.svm_type in ("c_svc", "epsilon_svr")  # no sum grows with C
                is_final = is_certified and has_only_bounds and not fit.report.n_bounded.any()
                init = fit.state if is_certified else None
            yield self._calibrated(fit, task, deepcopy(self.calibration))

    def folds(self, held_out: Sequence[Indices]) -> Iterator[Fit]:
        """Yield a fit without each of these sets of rows."""
        fits = self._folds(self._gram(len(held_out), len(held_out)), self.task, held_out)
        for rows, fit in zip(held_out, fits, strict=True):
            yield self._calibrated(fit, self.task.without(rows), deepcopy(self.calibration))

    def _gram(self, n_models: int, n_fits: float) -> Gram:
        if self.calibration is not None:
            n_fits += costs.CALIBRATION * n_models
        usage = Usage(n_fits, self.task.n_classes, self.options.cache_bytes)
        plan = choose(self.function, self.X, usage)
        return self.backend.place(Gram.of(plan, self.X, self.options.n_threads))

    def _folds(
        self, gram: Gram, task: Task, held_out: Sequence[Indices], init: WarmStart | None = None
    ) -> Iterator[Fit]:
        size = max(1, BATCH_COEFFICIENTS // (len(task.y) * task.n_classes))
        for first in range(0, len(held_out), size):
            tasks = [task.without(rows) for rows in held_out[first : first + size]]
            yield from self._train(gram, tasks, init)

    def _train(
        self, gram: Gram, tasks: Sequence[Task], init: WarmStart | None, saves: bool = False
    ) -> list[Fit]:
        """Train several tasks, with all their problems sharing one pool of threads."""
        with self.timings.serial_phase("prepare"):
            batches = [replace(formulate(task, init), saves_products=saves) for task in tasks]
            copies = self._copies
            mergers = [] if copies is None else [Merger.of(batch, copies) for batch in batches]
        merged = [each.merged for each in mergers] or batches
        solved = self.backend.solve(gram, merged, self.options, self.progress)
        self.timings.add_concurrent([run for each in solved for run in each.timings])
        with self.timings.serial_phase("assemble"):
            solved = list(map(Merger.spread, mergers, solved)) or solved
            jobs = zip(tasks, batches, solved, strict=True)
            return [assemble(gram, *job, self.options.tol) for job in jobs]

    @cached_property
    def _copies(self) -> Indices | None:
        return None if self.function.definition.is_given else copies_in(self.X, self.task)

    def _calibrated(self, fit: Fit, task: Task, rng: np.random.RandomState | None) -> Fit:
        if rng is None or task.classes is None:
            return fit
        return calibrate(fit, task, rng, partial(self._folds, fit.gram), self.options.n_threads)
