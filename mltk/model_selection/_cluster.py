"""Run jobs in other processes, and outlive a Dask worker that takes the data with it."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from typing import Any

from joblib.parallel import get_active_backend
from sklearn.utils.parallel import Parallel, delayed

from ._tasks import Job

MOST_LOSSES = 3  # beyond that, it is probably the jobs that kill the workers


def run_on_workers(
    jobs: Sequence[Job], X: Any, y: Any, options: Mapping[str, Any]
) -> Iterator[Any]:
    """Yield each job's result, in order."""
    n_done = n_losses = 0
    while n_done < len(jobs):
        try:
            # X and y stay the caller's own objects, by which Dask finds those it has scattered. The
            # task is no argument, since joblib would keep a large one on a single, mortal worker.
            for result in Parallel(**options)(delayed(job)(X, y) for job in jobs[n_done:]):
                n_done += 1
                yield result
        except CancelledError as error:
            n_losses += 1
            if n_losses > MOST_LOSSES:
                raise RuntimeError(
                    f"The cluster lost the search's data {n_losses} times, as its workers died. "
                    "They may be running out of memory: see their logs, or lower cache_size."
                ) from error
            if not _scatter_again(X, y):
                raise RuntimeError(
                    "The cluster cancelled the search, as it does when the only worker that holds "
                    "the data dies. To outlive that, pass the very objects that go to fit to "
                    "joblib.parallel_config(backend='dask', scatter=[X, y])."
                ) from error


def _scatter_again(X: Any, y: Any) -> bool:
    """Return False if the caller never scattered X.

    Scattering once is not enough: by default, Dask drops the copies on workers that are idle.
    """
    backend, _ = get_active_backend()
    futures = getattr(backend, "data_futures", {})
    if id(X) not in futures:
        return False
    data = [each for each in (X, y) if id(each) in futures]
    scattered = backend.client.scatter(data, broadcast=True, hash=False)
    futures.update(zip(map(id, data), scattered, strict=True))
    return True
