"""Limited-memory BFGS."""

import math
from collections import deque
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from .._checks import Array, check_choice, check_integer, check_number
from ._base import Closure, Optimizer, Parameters, gradient_of, restored_array

SMALLEST_CURVATURE = 1e-10  # pairs with a smaller y @ s would make the Hessian estimate unstable
SUFFICIENT_DECREASE, CURVATURE = 1e-4, 0.9  # c1 and c2 of the Wolfe conditions
MAX_TRIALS = 25


class _Evaluation(NamedTuple):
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
        self._last: tuple[Array, Array] | None = None  # the last step and its gradient
        self._evaluations = 0

    def step(self, closure: Closure | None = None) -> Any:
        """Iterate, calling `closure` for each loss and gradient. Return the first loss."""
        if closure is None:
            raise TypeError("LBFGS.step needs a closure that computes the loss and its gradients.")
        first_loss = closure()
        current = self._evaluation(first_loss)
        self._evaluations = 1
        for iteration in range(1, self.max_iter + 1):
            if abs(current.gradient).max() <= self.tolerance_grad:
                break
            direction, length = self._search_direction(current.gradient)
            self._last = (length * direction, current.gradient)
            if current.gradient @ direction > -self.tolerance_change:
                break
            if self.line_search_fn:
                length, reached = self._line_search(closure, current, direction, length)
                self._last = (length * direction, current.gradient)
            else:
                self._set_flat_parameters(self._flat_parameters() + self._last[0])
                if iteration == self.max_iter:
                    break  # the next step starts by evaluating this point
                reached = self._evaluate(closure)
            if (
                self._evaluations >= self.max_eval
                or abs(self._last[0]).max() <= self.tolerance_change
                or abs(reached.loss - current.loss) < self.tolerance_change
            ):
                break
            current = reached
        return first_loss

    def _search_direction(self, gradient: Array) -> tuple[Array, float]:
        """Add the last step to the history. Return the search direction and a step length."""
        if self._last is None:
            return -gradient, self.lr * min(1, 1 / float(abs(gradient).sum()))
        s, y = self._last[0], gradient - self._last[1]
        if y @ s > SMALLEST_CURVATURE:
            self._history.append((s, y))
        return self._two_loop_recursion(-gradient), self.lr

    def _two_loop_recursion(self, direction: Array) -> Array:
        """Multiply a vector, in place, by the estimate of the inverse Hessian."""
        alphas = []
        for s, y in reversed(self._history):
            alphas.append((s @ direction) / (y @ s))
            direction -= alphas[-1] * y
        if self._history:
            s, y = self._history[-1]
            direction *= (y @ s) / (y @ y)
        for s, y in self._history:
            direction += (alphas.pop() - (y @ direction) / (y @ s)) * s
        return direction

    def _line_search(
        self, closure: Closure, current: _Evaluation, direction: Array, length: float
    ) -> tuple[float, _Evaluation]:
        """Move to a point that meets the strong Wolfe conditions, or else the best one found."""
        start, slope = self._flat_parameters(), float(current.gradient @ direction)
        low, high, best = 0.0, math.inf, (0.0, current)
        for _ in range(MAX_TRIALS):
            self._set_flat_parameters(start + length * direction)
            trial = self._evaluate(closure)
            if trial.loss <= current.loss + SUFFICIENT_DECREASE * length * slope:
                new_slope = trial.gradient @ direction
                if abs(new_slope) <= -CURVATURE * slope:
                    return length, trial
                if trial.loss < best[1].loss:
                    best = (length, trial)
                low, high = (length, high) if new_slope < 0 else (low, length)
            else:
                high = length
            length = 2 * length if high == math.inf else (low + high) / 2
        self._set_flat_parameters(start + best[0] * direction)
        return best

    def _evaluate(self, closure: Closure) -> _Evaluation:
        self._evaluations += 1
        return self._evaluation(closure())

    def _evaluation(self, loss: Any) -> _Evaluation:
        if loss is None:
            raise TypeError("The closure of LBFGS must return the loss.")
        gradients = [
            np.zeros(p.size) if (gradient := gradient_of(p)) is None else np.ravel(gradient)
            for p in self._parameters
        ]
        return _Evaluation(float(loss), np.concatenate(gradients, dtype=self._dtype))

    def _flat_parameters(self) -> Array:
        return np.concatenate([p.data.ravel() for p in self._parameters], dtype=self._dtype)

    def _set_flat_parameters(self, flat: Array) -> None:
        start = 0
        for p in self._parameters:
            p.data = flat[start : start + p.size].reshape(p.shape)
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
