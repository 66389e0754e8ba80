"""Train kernel SVMs. `KernelTrainer` is the way in.

task, warm_start          What to train, and a guess at its solution.
copies                    Merge the copies of a row, and spread the result over them again.
formulation, assembly     From a task to its dual problems, and from their solutions to a `Fit`.
report                    How the problems ended.
calibration, platt        Platt scaling: its folds, and its loops.
"""

from .assembly import Fit
from .report import Report
from .task import Task
from .trainer import Backend, KernelTrainer
from .warm_start import warm_start_from

__all__ = ["Backend", "Fit", "KernelTrainer", "Report", "Task", "warm_start_from"]
