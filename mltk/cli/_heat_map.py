"""The picture of `mltk grid`, drawn without a screen."""

from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import is_regressor

from .._solvers.arrays import Floats
from ..io._conversion import Estimator
from ..io._files import replacing
from ..plot import SearchHeatMapDisplay
from ..plot._matplotlib import imported
from ._parser import UsageError

FORMATS = ("png", "pdf", "svg")


def check_drawable(path: str) -> None:
    """Raise now what `draw` would raise after the search."""
    _format_of(path)
    _new_figure()


def draw(
    path: str, estimator: Estimator, values: dict[str, list[float]], scores: Floats, best: int
) -> None:
    """Save the heat map. A parameter without values shows the estimator's own."""
    C, gamma = (values[name] or [getattr(estimator, name, 1.0)] for name in ("C", "gamma"))
    is_error, figure = is_regressor(estimator), _new_figure()
    display = SearchHeatMapDisplay(
        scores=scores.reshape(len(C), len(gamma)),
        x_values=gamma,
        y_values=C,
        score_name="Mean squared error" if is_error else "Accuracy (%)",
        best=divmod(best, len(gamma)),
    )
    # The colours span the better half of the scores, which for errors is the lower.
    colours: dict[str, Any] = {"cmap": "viridis_r", "vmax": np.median(scores)} if is_error else {}
    display.plot(figure.subplots(), **colours)
    with replacing(path) as draft:
        figure.savefig(draft, format=_format_of(path))


def _format_of(path: str) -> str:
    suffix = Path(path).suffix[1:].lower() or "png"
    if suffix not in FORMATS:
        raise UsageError(f"the name of the heat map must end in one of .{', .'.join(FORMATS)}")
    return suffix


def _new_figure() -> Any:
    return imported("matplotlib.figure").Figure(layout="constrained")
