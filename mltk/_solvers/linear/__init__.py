"""The solvers of linear SVMs. Each stops on the duality gap, which bounds its excess objective.

Python owns the algorithms, and Cython the passes over the data. A solver is a generator of
iterates; `convergence` follows it, certifies the result and decides when to give up.

task, training      What to fit; the choice of a method for each of its problems.
problem             One weight vector's objective and duality gap. `losses` has the rows' terms.
newton              The L2 penalty on narrow, tall or unscaled data. `systems` finds its steps.
dual_descent        The L2 penalty on wide data, by `dual_sweeps`. Hands over to `newton` if slow.
lasso               The L1 penalty, by `lasso_model` and `lasso_sweeps`.
crammer_singer      All classes at once, by `class_sweeps` and `joint_systems`.
multipliers         How a stiff or kinked loss is approached through softer ones.
design              X with its constant column, read in place. `transpose` copies it for `lasso`.
products            Its Gram matrices. `column_gram` updates one, and `cholesky` factorises them.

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
