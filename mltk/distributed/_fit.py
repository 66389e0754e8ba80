"""`fit_on_dask`, and which problems are solved where."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle
from typing import Any, TypeAlias, TypeVar

import numpy as np
from distributed import Client, get_client
from numpy.typing import ArrayLike

from .._solvers import (
    Batch,
    CancelToken,
    Gram,
    Options,
    Part,
    RemoteKernel,
    Settings,
    Shard,
    Solutions,
    problem_costs,
    runs_of,
    solve_all,
)
from ..svm import KernelSVM, LinearSVM, OneClassSVM, fit_kernel_svm
from . import _tasks
from ._cluster import Cluster
from ._rows import LEAST_PRODUCT_WORK, RemoteRows

Estimator = TypeVar("Estimator", bound=KernelSVM)
Share: TypeAlias = tuple[Gram, Part, Solutions]  # a part, and the solutions that it belongs to

# Costs, in multiply-adds of a tile.
LEAST_SHARDED_WORK = 2 * LEAST_PRODUCT_WORK  # a smaller problem has no product worth sending
LEAST_TASK_WORK = 1e8
TASKS_PER_THREAD = 4


def fit_on_dask(
    estimator: Estimator,
    X: Any,
    y: ArrayLike | None = None,
    *,
    sample_weight: ArrayLike | None = None,
    client: Client | None = None,
) -> Estimator:
    """Fit a kernel SVM on a Dask cluster, to the same certified optimum as its own `fit`.

    Class pairs and the folds behind probabilities are tasks. A large problem is solved in this
    process, while the workers compute its gradients, each for a share of the rows.

    Parameters
    ----------
    estimator : SVC, NuSVC, SVR, NuSVR or OneClassSVM
        It is fitted in place. Its `n_threads` counts the threads of this process. With a
        precomputed or callable kernel, whose matrix is here, nothing goes to the cluster.
    X, y, sample_weight
        As for `fit`. They must fit in the memory of this process.
    client : distributed.Client, optional
        By default, the current one. Every worker needs this version of mltk.

    Returns
    -------
    estimator
        The same object. It keeps no tie to the cluster.

    Raises
    ------
    ImportError
        If a worker has no mltk, or another version.

    Examples
    --------
    >>> from dask.distributed import Client
    >>> from mltk.svm import SVC
    >>> with Client("scheduler:8786"):  # doctest: +SKIP
    ...     model = fit_on_dask(SVC(C=10), X, y)
    """
    _check_estimator(estimator)
    y = None if isinstance(estimator, OneClassSVM) else y
    with closing(Cluster(_checked_client(client))) as cluster:
        return fit_kernel_svm(estimator, X, y, sample_weight, partial(_move_to, cluster))


def _check_estimator(estimator: object) -> None:
    if isinstance(estimator, KernelSVM):
        return
    kind, advice = type(estimator), ""
    if isinstance(estimator, LinearSVM):
        advice = " It takes a few passes over X, which cost less than sending it: call its fit."
    elif hasattr(estimator, "steps"):
        advice = " Transform X with its first steps, and pass the last one."
    raise TypeError(
        "fit_on_dask takes mltk's SVC, NuSVC, SVR, NuSVR or OneClassSVM, not a "
        f"{kind.__module__}.{kind.__name__}.{advice}"
    )


def _checked_client(client: Client | None) -> Client:
    try:
        client = get_client() if client is None else client
    except ValueError:
        raise ValueError("There is no Dask client. Create one first, or pass `client`.") from None
    if not isinstance(client, Client):
        raise TypeError(f"client must be a distributed.Client; got {client!r}.")
    if client.asynchronous or client.status != "running":
        raise ValueError(f"fit_on_dask needs an open, synchronous client; got {client!r}.")
    return client


def _move_to(cluster: Cluster, gram: Gram, options: Options) -> tuple[Gram, Options]:
    """The same kernel and options, with their work on the cluster."""
    if gram.function.definition.measure == "given":
        return gram, options  # reading an entry costs less than sending it
    cluster.check_workers()
    rows = RemoteRows(cluster, Shard.of(gram), gram.entry_work)
    if rows.can_multiply:
        gram = replace(gram, centred=RemoteKernel(gram.centred, rows.multiply, LEAST_PRODUCT_WORK))
    return gram, replace(options, solve_all=ClusterSolver(cluster, rows))


@dataclass(frozen=True)
class ClusterSolver:
    """Takes the place of `solve_all`, for batches on the `Gram` of these rows."""

    cluster: Cluster
    rows: RemoteRows

    def __call__(
        self,
        batches: Sequence[tuple[Gram, Batch]],
        settings: Settings,
        cache_bytes: float,
        n_threads: int | None,
        cancel: CancelToken | None,
    ) -> list[Solutions]:
        """Solve the largest problems here, on the remote kernel, and then the others as tasks."""
        solutions = [Solutions.before_solving(batch) for _, batch in batches]
        poll = (cancel or CancelToken()).check
        sharded, whole = self._divide(batches, solutions, self.cluster.workers(poll))
        if settings.progress is not None:
            settings.progress.expect(sum(len(part.problems) for _, part, _ in whole))
        if sharded:
            own = [(gram, part.batch()) for gram, part, _ in sharded]
            solved = solve_all(own, settings, cache_bytes, n_threads, cancel)
            for (_, part, merged), each in zip(sharded, solved, strict=True):
                part.merge(part.pack(each), merged)
        while whole:
            whole = self._solve_as_tasks(whole, settings, cache_bytes, poll)
        return solutions

    def _divide(
        self,
        batches: Sequence[tuple[Gram, Batch]],
        solutions: Sequence[Solutions],
        workers: dict[str, int],
    ) -> tuple[list[Share], list[Share]]:
        """The problems that are more than one worker's share, and runs of the others."""
        costs = [problem_costs(*each) for each in batches]
        total = sum(cost.sum() for cost in costs)
        most = max(LEAST_SHARDED_WORK, total / max(2, len(workers)))
        task_work = max(LEAST_TASK_WORK, total / (TASKS_PER_THREAD * sum(workers.values())))
        sharded, whole = [], []
        for (gram, batch), cost, merged in zip(batches, costs, solutions, strict=True):
            is_large = (cost > most) & self.rows.can_multiply
            if is_large.any():
                sharded.append((gram, Part.of(batch, np.flatnonzero(is_large)), merged))
            small = np.flatnonzero(~is_large)
            for run in runs_of(cost[small], task_work):
                whole.append((gram, Part.of(batch, small[run]), merged))
        return sharded, whole

    def _solve_as_tasks(
        self, shares: list[Share], settings: Settings, cache_bytes: float, poll: Callable[[], None]
    ) -> list[Share]:
        """Returns the shares that are left unsolved, because every worker was lost."""
        workers, rows = self.rows.follow_the_cluster(poll), self.rows.joined()
        n_threads = max(1, sum(workers.values()) // len(shares))
        solve = partial(_tasks.solve, replace(settings, progress=None), cache_bytes, n_threads)
        # Dealt in turn, or they would all queue where the rows are. Dask then evens out the load.
        futures = [
            [self.cluster.submit("solve", worker, partial(solve, part), rows)]
            for (_, part, _), worker in zip(shares, cycle(workers))
        ]
        unsolved = dict(enumerate(shares))
        for index, [result] in self.cluster.as_completed(futures, workers, poll):
            _, part, merged = unsolved.pop(index)
            part.merge(result, merged)
            if settings.progress is not None:
                for _ in part.problems:
                    settings.progress.on_solved()
        return list(unsolved.values())
