from typing import final

from ..arrays import Floats, Indices
from ..parallel import Worker
from .assembly import Fit

@final
class PairValues:
    sigmoids: memoryview[float]
    def __init__(
        self, rows: Indices, starts: Indices, weights: Floats, pairs: Indices, n_folds: int
    ) -> None: ...
    def evaluate(self, fold: int, fit: Fit, run: Indices, worker: Worker) -> None: ...
    def fit_sigmoids(self, run: Indices, worker: Worker) -> None: ...
