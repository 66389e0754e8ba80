"""The solvers of linear SVMs. Each stops on the duality gap, which bounds its excess objective.

Python owns the algorithms, and Cython the passes over the data. A solver is a generator of
iterates; `convergence` follows it, certifies the result and decides when to give up.

task, training      What to fit; the choice of a method for each of its problems.
l2/, l1/            The methods for each penalty.
problem             One weight vector's objective and duality gap. `losses` has the rows' terms.
systems             The ways to solve a Newton system, and their costs.
design/             X with its constant column, and its products.

Glossary:

w                   The weights, with the intercept's last.
values              The decision values X w.
duals               A signed variable per row. At the optimum of an L2 penalty, w = X' duals.
cost                What a row's loss is multiplied by: C and its weights.
curved              Said of a row whose smoothed loss has a second derivative, at its value.
"""

from .task import LinearOptions, LinearTask
from .training import LinearFit, LinearStart, LinearTrainer

__all__ = ["LinearFit", "LinearOptions", "LinearStart", "LinearTask", "LinearTrainer"]
