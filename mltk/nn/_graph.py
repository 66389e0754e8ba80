"""The reverse sweep over a recorded graph, and the switch that turns recording off.

A result that needs a gradient keeps one edge for each input. The edge's rule maps the result's
gradient to that input's. Rules are written with tensor operations, so a sweep that is itself
recorded can be differentiated again.
"""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Protocol, Self, TypeVar


class Node(Protocol):
    """What the sweep needs of a tensor."""

    # (input, rule(gradient, result), the input's version). Empty for a leaf; None once freed.
    _edges: Sequence[tuple[Self, Callable[[Self, Self], Self], int]] | None
    _version: int
    requires_grad: bool

    def __add__(self, other: Self) -> Self: ...

    def _reduced_like(self, other: Self) -> Self: ...


N = TypeVar("N", bound=Node)


class _Mode(threading.local):
    recording = True


mode = _Mode()


@contextmanager
def recording(enabled: bool) -> Iterator[None]:
    before, mode.recording = mode.recording, enabled
    try:
        yield
    finally:
        mode.recording = before


def no_grad() -> AbstractContextManager[None]:
    """Record no graph in this thread, within a ``with`` block or a function under ``@no_grad()``.

    Returns
    -------
    context manager
    """
    return recording(False)


def sweep(
    seeds: Sequence[tuple[N, N]], targets: Sequence[N] | None, retain_graph: bool
) -> list[tuple[N, N]]:
    """Carry (output, gradient) pairs back to the targets, by default the leaves.

    Returns a (target, gradient) pair for each target that the outputs depend on.
    """
    order = _inputs_first(output for output, _ in seeds)
    if targets is None:
        targets = [node for node in order if node._edges == ()]
    wanted = {id(target) for target in targets}
    order = _leading_to(wanted, order)
    on_path = {id(node) for node in order}

    gradients: dict[int, N] = {}

    def add(node: N, gradient: N) -> None:
        gradient = gradient._reduced_like(node)
        earlier = gradients.get(id(node))
        gradients[id(node)] = gradient if earlier is None else earlier + gradient

    for output, gradient in seeds:
        add(output, gradient)
    found = []
    while order:  # popping lets go of each result as soon as it is done with
        node = order.pop()
        gradient = gradients.pop(id(node))
        if id(node) in wanted:
            found.append((node, gradient))
        for source, rule, _ in node._edges or ():
            if id(source) in on_path:
                add(source, rule(gradient, node))
                if not retain_graph:
                    node._edges = None
    return found


def _inputs_first(outputs: Iterable[N]) -> list[N]:
    """Sort the graph topologically, without recursion."""
    order: list[N] = []
    seen = set()
    stack = [(output, False) for output in outputs]
    while stack:
        node, inputs_done = stack.pop()
        if inputs_done:
            order.append(node)
        elif id(node) not in seen:
            seen.add(id(node))
            stack.append((node, True))
            stack.extend([(x, False) for x, _, _ in node._edges or () if x.requires_grad])
    return order


def _leading_to(wanted: set[int], order: list[N]) -> list[N]:
    """Keep the nodes that depend on a wanted one, and check that their rules still hold."""
    on_path = set(wanted)
    for node in order:
        if node._edges is None and id(node) not in wanted:
            raise RuntimeError(
                "This graph was freed by an earlier backward pass. "
                "Pass retain_graph=True to that pass, or compute the result again."
            )
        edges = node._edges or ()
        if any(id(source) in on_path for source, _, _ in edges):
            on_path.add(id(node))
            if node._version or any(source._version != version for source, _, version in edges):
                raise RuntimeError(
                    "A tensor was changed, perhaps by an optimizer's step, after this result "
                    "was computed from it. Compute the result again."
                )
    return [node for node in order if id(node) in on_path]
