"""Optimizers, learning-rate schedules and gradient clipping.

Those that PyTorch has follow its arguments, defaults and formulas; the others follow MXNet's
formulas. `Optimizer` lists the options that all but `LBFGS` share.
"""

from ._adam import Adam, AdamW, NAdam
from ._adaptive import Adadelta, Adagrad, RMSprop
from ._base import Optimizer
from ._clipping import clip_grad_norm
from ._lbfgs import LBFGS
from ._lbsgd import LBSGD
from ._leader import FTML, FTRL
from ._schedules import CosineSchedule, MultiStepSchedule, StepSchedule, WarmupSchedule
from ._sgd import DCASGD, SGD, SGLD

__all__ = [
    "DCASGD",
    "FTML",
    "FTRL",
    "LBFGS",
    "LBSGD",
    "SGD",
    "SGLD",
    "Adadelta",
    "Adagrad",
    "Adam",
    "AdamW",
    "CosineSchedule",
    "MultiStepSchedule",
    "NAdam",
    "Optimizer",
    "RMSprop",
    "StepSchedule",
    "WarmupSchedule",
    "clip_grad_norm",
]
