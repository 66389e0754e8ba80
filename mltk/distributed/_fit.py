"""`fit_on_dask`, and which problems are solved where."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import cycle
from typing import Any, TypeAlias, TypeVar

import numpy as np
from distributed import Client, get_client
from numpy.typing import ArrayLike

from .._solvers import Backend, Options, ProgressMeter, costs
from .._solvers.dual import Part, ProblemBatch, Solutions, problem_costs, runs_of, solve_all
from .._solvers.kernels import Gram
from .._solvers.parallel import current_cancel_token
from ..svm import KernelSVM, LinearSVM, OneClassSVM, fit_kernel_svm
from . import _tasks
from ._cluster import Cluster
from ._rows import RemoteKernel, RemoteRows

Estimator = TypeVar("Estimator", bound=KernelSVM)
Share: TypeAlias = tuple[Part, Solutions]  # a part, and the solutions that it belongs to

LEAST_PRODUCTS = 6  # a problem that costs fewer remote products has none worth sending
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
        fit_kernel_svm(estimator, X, y, sample_weight, ClusterBackend(cluster))
    return estimator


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


class ClusterBackend(Backend):
    """Has the workers compute the products of large problems, and solve the others as tasks."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._rows: RemoteRows | None = None

    def place(self, gram: Gram) -> Gram:
        """The same matrix, with its large products on the cluster."""
        if gram.plan.function.definition.is_given:
            return gram  # reading an entry costs less than sending it
        self._cluster.check_workers()
        self._rows = rows = RemoteRows(self._cluster, gram)
        return (
            replace(gram, centred=RemoteKernel(gram.centred, rows)) if rows.can_multiply else gram
        )

    def solve(
        self,
        gram: Gram,
        batches: Sequence[ProblemBatch],
        options: Options,
        progress: ProgressMeter | None,
    ) -> list[Solutions]:
        """Solve the largest problems here, on the remote kernel, and then the others as tasks."""
        if self._rows is None:
            return solve_all(gram, batches, options, progress)
        solutions = [Solutions.before_solving(batch) for batch in batches]
        workers = self._cluster.workers(current_cancel_token().check)
        sharded, whole = _divide(gram, batches, solutions, workers, self._rows.can_multiply)
        if progress is not None:
            progress.expect(sum(len(part.problems) for part, _ in whole))
        if sharded:
            solved = solve_all(gram, [part.batch() for part, _ in sharded], options, progress)
            for (part, merged), each in zip(sharded, solved, strict=True):
                part.merge(part.pack(each), merged)
                merged.timings.extend(each.timings)
        while whole:
            whole = self._solve_as_tasks(self._rows, whole, options, progress)
        return solutions

    def _solve_as_tasks(
        self,
        remote: RemoteRows,
        shares: list[Share],
        options: Options,
        progress: ProgressMeter | None,
    ) -> list[Share]:
        """Returns the shares that are left unsolved, because every worker was lost."""
        poll = current_cancel_token().check
        workers, rows = remote.follow_the_cluster(poll), remote.joined()
        options = replace(options, n_threads=max(1, sum(workers.values()) // len(shares)))
        # Dealt in turn, or they would all queue where the rows are. Dask then evens out the load.
        futures = [
            [self._cluster.submit("solve", worker, partial(_tasks.solve, options, part), rows)]
            for (part, _), worker in zip(shares, cycle(workers))
        ]
        unsolved = dict(enumerate(shares))
        for index, [result] in self._cluster.as_completed(futures, workers, poll):
            part, merged = unsolved.pop(index)
            part.merge(result, merged)
            if progress is not None:
                progress.advance(len(part.problems))
        return list(unsolved.values())


def _divide(
    gram: Gram,
    batches: Sequence[ProblemBatch],
    solutions: Sequence[Solutions],
    workers: dict[str, int],
    can_shard: bool,
) -> tuple[list[Share], list[Share]]:
    """The problems that are more than one worker's share, and runs of the others."""
    works = [problem_costs(gram, batch) for batch in batches]
    total = sum(work.sum() for work in works)
    most = max(LEAST_PRODUCTS * costs.REMOTE_PRODUCT, total / max(2, len(workers)))
    task_work = max(costs.REMOTE_TASK, total / (TASKS_PER_THREAD * sum(workers.values())))
    sharded, whole = [], []
    for batch, work, merged in zip(batches, works, solutions, strict=True):
        is_large = (work > most) & can_shard
        if is_large.any():
            sharded.append((Part.of(batch, np.flatnonzero(is_large)), merged))
        small = np.flatnonzero(~is_large)
        whole += [(Part.of(batch, small[run]), merged) for run in runs_of(work[small], task_work)]
    return sharded, whole
