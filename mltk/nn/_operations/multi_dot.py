"""The product of a chain of matrices."""

from collections.abc import Iterable
from itertools import pairwise

from numpy.typing import ArrayLike

from .._tensor import Tensor
from .joining import tensor_list

MAX_CHAIN = 256  # finding the cheapest order takes cubic time


def multi_dot(tensors: Iterable[ArrayLike]) -> Tensor:
    """Multiply a chain of matrices in the order that takes the fewest operations.

    Parameters
    ----------
    tensors : iterable of array-like
        From 1 to 256 matrices. The first and the last may be vectors.

    Returns
    -------
    Tensor
    """
    chain = tensor_list("multi_dot", tensors)
    if len(chain) > MAX_CHAIN:
        raise ValueError(f"multi_dot takes at most {MAX_CHAIN} matrices; got {len(chain)}.")
    first, last = chain[0], chain[-1]
    if (
        not {first.ndim, last.ndim} <= {1, 2}
        or any(x.ndim != 2 for x in chain[1:-1])
        or any(a.shape[-1] != b.shape[0] for a, b in pairwise(chain))
    ):
        raise ValueError(
            "multi_dot needs matrices whose inner lengths agree, with vectors only at the ends; "
            f"got shapes {[x.shape for x in chain]}."
        )
    rows = first.shape[0] if first.ndim == 2 else 1
    columns = last.shape[1] if last.ndim == 2 else 1
    splits = _cheapest_splits([rows, *(x.shape[0] for x in chain[1:]), columns])

    def product(start: int, stop: int) -> Tensor:
        if stop - start == 1:
            return chain[start]
        return product(start, splits[start, stop]) @ product(splits[start, stop], stop)

    return product(0, len(chain))


def _cheapest_splits(lengths: list[int]) -> dict[tuple[int, int], int]:
    """Return the best split of each chain start:stop. Matrix i is lengths[i] by lengths[i + 1]."""
    count = len(lengths) - 1
    costs = {(start, start + 1): 0 for start in range(count)}
    splits = {}
    for span in range(2, count + 1):
        for start in range(count - span + 1):
            stop = start + span
            area = lengths[start] * lengths[stop]
            costs[start, stop], splits[start, stop] = min(
                (costs[start, cut] + costs[cut, stop] + area * lengths[cut], cut)
                for cut in range(start + 1, stop)
            )
    return splits
