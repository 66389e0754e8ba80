"""`grad`, which returns gradients instead of adding them to the leaves."""

from collections.abc import Iterable, Sequence

from numpy.typing import ArrayLike

from ._checks import ArgumentError
from ._graph import backpropagate, recording
from ._tensor import Tensor, identity_vjp, initial_gradient, record


def grad(
    outputs: Tensor | Iterable[Tensor],
    inputs: Tensor | Iterable[Tensor],
    grad_outputs: ArrayLike | Sequence[ArrayLike | None] | None = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    allow_unused: bool = False,
) -> tuple[Tensor | None, ...]:
    """Return the gradient of the outputs with respect to each input, leaving ``grad`` alone.

    Parameters
    ----------
    outputs, inputs : Tensor or iterable of Tensor
        The inputs need not be leaves.
    grad_outputs : array-like or list of array-like, optional
        The weights of each output's elements. An output with one element needs none.
    retain_graph : bool, optional
        Keep the graph for another pass. Defaults to `create_graph`.
    create_graph : bool, default=False
        Record this pass, so that its results can be differentiated.
    allow_unused : bool, default=False
        Give None, not an error, for an input that the outputs do not depend on.

    Returns
    -------
    tuple of Tensor or None
        One gradient for each input, summed over the outputs.

    Examples
    --------
    >>> x = Tensor(2.0, requires_grad=True)
    >>> (slope,) = grad(x**3, x, create_graph=True)
    >>> grad(slope, x)
    (Tensor(12.),)
    """
    outputs, inputs = _tensors("outputs", outputs), _tensors("inputs", inputs)
    weights = _gradients_per_output(outputs, grad_outputs)
    for position, x in enumerate(inputs):
        if not x.requires_grad:
            raise RuntimeError(f"Input {position} does not have requires_grad=True.")

    with recording(create_graph):
        seeds = [
            (y, initial_gradient(y, weight)) for y, weight in zip(outputs, weights, strict=True)
        ]
        pairs = backpropagate(seeds, inputs, create_graph if retain_graph is None else retain_graph)
        found = {id(x): record(g.data.copy(), (g, identity_vjp)) for x, g in pairs}

    for position, x in enumerate(inputs):
        if id(x) not in found and not allow_unused:
            raise RuntimeError(
                f"The outputs do not depend on input {position}. "
                "Pass allow_unused=True to get None for it."
            )
    return tuple(found.get(id(x)) for x in inputs)


def _tensors(name: str, given: Tensor | Iterable[Tensor]) -> list[Tensor]:
    tensors = [given] if isinstance(given, Tensor) else list(given)
    if not tensors or not all(isinstance(tensor, Tensor) for tensor in tensors):
        raise ArgumentError(name, "a Tensor or a list of one or more", given)
    return tensors


def _gradients_per_output(outputs: list[Tensor], weights: object) -> list[ArrayLike | None]:
    if weights is None:
        return [None] * len(outputs)
    listed: list[ArrayLike | None] = (
        list(weights) if isinstance(weights, list | tuple) else [weights]  # type: ignore[list-item]
    )
    if len(listed) != len(outputs):
        raise ValueError(f"There are {len(outputs)} outputs but {len(listed)} grad_outputs.")
    return listed
