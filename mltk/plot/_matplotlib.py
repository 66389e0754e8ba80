"""Reach matplotlib only when something is drawn, and keep users' text out of its math parser."""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def axes_to_draw_on(ax: "Axes | None") -> "Axes":
    """The given axes, or those of a new figure."""
    if ax is not None:
        return ax
    axes: Axes = imported("matplotlib.pyplot").subplots(layout="constrained")[1]
    return axes


def imported(module: str) -> ModuleType:
    """A module of matplotlib, or an error that says how to get it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            "Drawing needs matplotlib. Install it with `pip install matplotlib`, or with "
            "`pip install '.[plot]'` in a clone of mltk."
        ) from error


def literal(text: object) -> str:
    """What matplotlib shows as this very text. Between two `$`, it would read a formula."""
    return str(text).replace("$", r"\$")
