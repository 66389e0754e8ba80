"""Reach matplotlib only when something is drawn, and keep users' text out of its math parser."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def axes_to_draw_on(ax: "Axes | None") -> "Axes":
    """The given axes, or those of a new figure."""
    if ax is not None:
        return ax
    try:
        import matplotlib.pyplot as plt
    except ImportError as error:
        raise ImportError(
            "mltk.plot needs matplotlib. Install it with `pip install matplotlib`, or with "
            "`pip install '.[plot]'` in a clone of mltk."
        ) from error
    return plt.subplots(layout="constrained")[1]


def literal(text: object) -> str:
    """What matplotlib shows as this very text. Between two `$`, it would read a formula."""
    return str(text).replace("$", r"\$")
