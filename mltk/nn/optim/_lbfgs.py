"""Limited-memory BFGS."""

import math
from collections import deque
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from .._checks import Array, check_choice, check_integer, check_number
from ._base import Closure, Optimizer, Parameters, gradient_of, restored_array

SMALLEST_CURVATURE = 1e-10
SUFFICIENT_DECREASE, FLATTENING = 1e-4, 0.9  # the constants of the Wolfe conditions
MAX_TRIALS = 25


class _Point(NamedTuple):
    loss: float
    gradient: Array


class LBFGS(Optimizer):
    """Limited-memory BFGS, on all the parameters as one vector. `step` needs a closure.

    Parameters
    ----------
    params : iterable of Tensor, or dict from name to Tensor
    lr : float, default=1
    max_iter : int, default=20
        Iterations in one `step`.
    max_eval : int, default=max_iter * 5 // 4
        Calls of the closure in one `step`. A line search under way is finished first.
    tolerance_grad : float, default=1e-7
        Stop once no element of the gradient is larger.
    tolerance_change : float, default=1e-9
        Stop once the parameters or the loss change by less.
    history_size : int, default=100
        The pairs of step and gradient change to remember, also from one `step` to the next.
    line_search_fn : {None, "strong_wolfe"}, default=None
        Search each step's length, by doubling and bisection, instead of using `lr`.
    """

    def __init__(
        self,
        params: Parameters,
        lr: float = 1,
        max_iter: int = 20,
        max_eval: int | None = None,
        tolerance_grad: float = 1e-7,
        tolerance_change: float = 1e-9,
        history_size: int = 100,
        line_search_fn: str | None = None,
    ) -> None:
        super().__init__(params, lr)
        self.max_iter = check_integer("max_iter", max_iter)
        self.max_eval = (
            max_iter * 5 // 4 if max_eval is None else check_integer("max_eval", max_eval)
        )
        self.tolerance_grad = check_number("tolerance_grad", tolerance_grad)
        self.tolerance_change = check_number("tolerance_change", tolerance_change)
        self.history_size = check_integer("history_size", history_size)
        if line_search_fn is not None:
            check_choice("line_search_fn", line_search_fn, ["strong_wolfe"])
        self.line_search_fn = line_search_fn
        self._dtype = np.result_type(np.float32, *(p.dtype for p in self._parameters))
        self._history: deque[tuple[Array, Array]] = deque(maxlen=self.history_size)
        self._last: tuple[Array, Array] | None = None  # a move, and the gradient before it
        self._evaluations = 0

    def step(self, closure: Closure | None = None) -> Any:
        """Iterate, calling `closure` for each loss and gradient. Return the first loss."""
        if closure is None:
            raise TypeError("LBFGS.step needs a closure that computes the loss and its gradients.")
        first_loss = closure()
        here = self._point(first_loss)
        self._evaluations = 1
        for iteration in range(1, self.max_iter + 1):
            if abs(here.gradient).max() <= self.tolerance_grad:
                break
            direction, length = self._propose(here.gradient)
            self._last = (length * direction, here.gradient)
            if here.gradient @ direction > -self.tolerance_change:
                break
            if self.line_search_fn:
                length, there = self._search(closure, here, direction, length)
                self._last = (length * direction, here.gradient)
            else:
                self._place(self._position() + self._last[0])
                if iteration == self.max_iter:
                    break  # the next step starts by evaluating this point
                there = self._evaluate(closure)
            if (
                self._evaluations >= self.max_eval
                or abs(self._last[0]).max() <= self.tolerance_change
                or abs(there.loss - here.loss) < self.tolerance_change
            ):
                break
            here = there
        return first_loss

    def _propose(self, gradient: Array) -> tuple[Array, float]:
        """Learn from the last move, and return a direction with a length to go along it."""
        if self._last is None:
            return -gradient, self.lr * min(1, 1 / float(abs(gradient).sum()))
        move, change = self._last[0], gradient - self._last[1]
        if change @ move > SMALLEST_CURVATURE:
            self._history.append((move, change))
        return self._two_loop_recursion(-gradient), self.lr

    def _two_loop_recursion(self, direction: Array) -> Array:
        """Multiply a vector, in place, by the estimate of the inverse Hessian."""
        shares = []
        for s, y in reversed(self._history):
            shares.append((s @ direction) / (y @ s))
            direction -= shares[-1] * y
        if self._history:
            s, y = self._history[-1]
            direction *= (y @ s) / (y @ y)
        for s, y in self._history:
            direction += (shares.pop() - (y @ direction) / (y @ s)) * s
        return direction

    def _search(
        self, closure: Closure, here: _Point, direction: Array, length: float
    ) -> tuple[float, _Point]:
        """Move to a point that meets the strong Wolfe conditions, or else the best one found."""
        start, slope = self._position(), float(here.gradient @ direction)
        short, long, best = 0.0, math.inf, (0.0, here)
        for _ in range(MAX_TRIALS):
            self._place(start + length * direction)
            trial = self._evaluate(closure)
            if trial.loss <= here.loss + SUFFICIENT_DECREASE * length * slope:
                new_slope = trial.gradient @ direction
                if abs(new_slope) <= -FLATTENING * slope:
                    return length, trial
                if trial.loss < best[1].loss:
                    best = (length, trial)
                short, long = (length, long) if new_slope < 0 else (short, length)
            else:
                long = length
            length = 2 * length if long == math.inf else (short + long) / 2
        self._place(start + best[0] * direction)
        return best

    def _evaluate(self, closure: Closure) -> _Point:
        self._evaluations += 1
        return self._point(closure())

    def _point(self, loss: Any) -> _Point:
        if loss is None:
            raise TypeError("The closure of LBFGS must return the loss.")
        gradients = [
            np.zeros(p.size) if (gradient := gradient_of(p)) is None else np.ravel(gradient)
            for p in self._parameters
        ]
        return _Point(float(loss), np.concatenate(gradients, dtype=self._dtype))

    def _position(self) -> Array:
        return np.concatenate([p.data.ravel() for p in self._parameters], dtype=self._dtype)

    def _place(self, position: Array) -> None:
        start = 0
        for p in self._parameters:
            p.data = position[start : start + p.size].reshape(p.shape)
            start += p.size

    def _state(self) -> dict[str, Any]:
        return {"history": list(self._history), "last": self._last}

    def _restore(self, state: Mapping[str, Any]) -> None:
        shape = (sum(p.size for p in self._parameters),)

        def restored(pair: Any) -> tuple[Array, Array]:
            first, second = (restored_array("history", part, shape, self._dtype) for part in pair)
            return first, second

        history = deque(map(restored, state["history"]), maxlen=self.history_size)
        self._last = None if state["last"] is None else restored(state["last"])
        self._history = history
