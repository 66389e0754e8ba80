"""Lazy import of matplotlib, and escaping of users' text for it."""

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
    """Import a module of matplotlib, or raise an error that says how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            "Drawing needs matplotlib. Install it with `pip install matplotlib`, or with "
            "`pip install '.[plot]'` in a clone of mltk."
        ) from error


def escape_math(text: object) -> str:
    """Escape dollar signs, because matplotlib parses the text between two of them as math."""
    return str(text).replace("$", r"\$")
