"""Backpropagation through a recorded graph, and the switch that turns recording off.

A result that needs a gradient keeps one edge for each input. Each edge holds a vector-Jacobian
product (VJP): a function from the result's gradient to that input's gradient. VJPs are written
with tensor operations, so a backward pass that is itself recorded can be differentiated again.
"""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Protocol, Self, TypeVar


class Node(Protocol):
    """The part of a tensor that backpropagation uses."""

    # (input, vjp(gradient, result), the input's version). Empty for a leaf; None once freed.
    _edges: Sequence[tuple[Self, Callable[[Self, Self], Self], int]] | None
    _version: int
    requires_grad: bool

    def __add__(self, other: Self) -> Self: ...

    def _unbroadcast(self, other: Self) -> Self: ...


N = TypeVar("N", bound=Node)


class _GradMode(threading.local):
    """Whether operations are recorded. Each thread has its own setting."""

    enabled = True


grad_mode = _GradMode()


@contextmanager
def recording(enabled: bool) -> Iterator[None]:
    before, grad_mode.enabled = grad_mode.enabled, enabled
    try:
        yield
    finally:
        grad_mode.enabled = before


def no_grad() -> AbstractContextManager[None]:
    """Record no graph in this thread, within a ``with`` block or a function under ``@no_grad()``.

    Returns
    -------
    context manager
    """
    return recording(False)


def backpropagate(
    seeds: Sequence[tuple[N, N]], targets: Sequence[N] | None, retain_graph: bool
) -> list[tuple[N, N]]:
    """Propagate (output, gradient) pairs back to the targets, by default the leaves.

    Returns a (target, gradient) pair for each target that the outputs depend on.
    """
    order = _topological_order(output for output, _ in seeds)
    if targets is None:
        targets = [node for node in order if node._edges == ()]
    wanted = {id(target) for target in targets}
    order = _dependent_nodes(wanted, order)
    on_path = {id(node) for node in order}

    gradients: dict[int, N] = {}

    def add(node: N, gradient: N) -> None:
        gradient = gradient._unbroadcast(node)
        earlier = gradients.get(id(node))
        gradients[id(node)] = gradient if earlier is None else earlier + gradient

    for output, gradient in seeds:
        add(output, gradient)
    found = []
    while order:  # popping frees each intermediate result as soon as it has been used
        node = order.pop()
        gradient = gradients.pop(id(node))
        if id(node) in wanted:
            found.append((node, gradient))
        for source, vjp, _ in node._edges or ():
            if id(source) in on_path:
                add(source, vjp(gradient, node))
                if not retain_graph:
                    node._edges = None
    return found


def _topological_order(outputs: Iterable[N]) -> list[N]:
    """Return the nodes with each after its inputs. A loop, unlike recursion, allows any depth."""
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


def _dependent_nodes(wanted: set[int], order: list[N]) -> list[N]:
    """Return the nodes that depend on a wanted one. Raise if one was freed or modified."""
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
