"""A fitted SVM's decision boundary in the plane, with its margins and support vectors."""

from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._matplotlib import axes_to_draw_on, escape_math
from ._plane import Plane

if TYPE_CHECKING:
    from matplotlib.axes import Axes

REGION_OPACITY = 0.2
MAX_LEGEND_CLASSES = 10


class SVMBoundaryDisplay:
    """The regions of a classifier or a `OneClassSVM` on two features.

    The boundary is a solid line, the margins are dashed, and the support vectors are circled.
    With more than two classes, each region shows the margins of the pairs that border on it. Make
    one with `from_estimator`.

    Parameters
    ----------
    xx0, xx1 : ndarray of shape (n, m)
        The grid, as from `numpy.meshgrid`.
    regions : ndarray of shape (n, m)
        The predicted class at each point, as its index in `class_names`.
    leads : ndarray of shape (n_classes, n, m)
        Each class's lowest decision value over its pairs: 0 on its boundary, 1 on its margin.
    class_names : sequence
        For the legend.
    points : ndarray of shape (n_samples, 2)
        The rows to show.
    point_classes : ndarray of shape (n_samples,)
        Their indices in `class_names`.
    support_vectors : ndarray of shape (n_support, 2)
        The points to circle.
    has_margins : bool, default=True
        False for a `OneClassSVM`, and for a one-vs-rest `LinearSVC` of three classes or more.
    xlabel, ylabel : str, default=""
        The labels of the axes.

    Attributes
    ----------
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure
    surface_ : matplotlib QuadMesh
        The regions.
    boundaries_, margins_ : list of matplotlib QuadContourSet
        One for each class whose line is in view.
    points_, support_vectors_ : matplotlib PathCollection
    legend_ : matplotlib Legend or None

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from mltk.plot import SVMBoundaryDisplay
    >>> from mltk.svm import SVC
    >>> X, y = make_moons(noise=0.2, random_state=0)
    >>> len(SVMBoundaryDisplay.from_estimator(SVC().fit(X, y), X, y).margins_)
    2
    """

    def __init__(
        self,
        *,
        xx0: NDArray[Any],
        xx1: NDArray[Any],
        regions: NDArray[Any],
        leads: NDArray[Any],
        class_names: Sequence[Any],
        points: NDArray[Any],
        point_classes: NDArray[Any],
        support_vectors: NDArray[Any],
        has_margins: bool = True,
        xlabel: str = "",
        ylabel: str = "",
    ) -> None:
        self.xx0, self.xx1, self.regions, self.leads = xx0, xx1, regions, leads
        self.class_names, self.points, self.point_classes = class_names, points, point_classes
        self.support_vectors, self.has_margins = support_vectors, has_margins
        self.xlabel, self.ylabel = xlabel, ylabel

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: ArrayLike,
        y: ArrayLike | None = None,
        *,
        grid_resolution: int = 300,
        padding: float = 0.1,
        xlabel: str | None = None,
        ylabel: str | None = None,
        ax: "Axes | None" = None,
        legend: bool = True,
        scatter_kw: Mapping[str, Any] | None = None,
    ) -> Self:
        """Draw a fitted model around these rows.

        Parameters
        ----------
        estimator : estimator
            A fitted `SVC`, `NuSVC`, `LinearSVC` or `OneClassSVM`, a `Pipeline` that ends in one,
            or a refitted search over either. A `LinearSVC` has no support vectors to circle.
        X : array-like or sparse matrix of shape (n_samples, 2)
            The rows to show. For a pipeline, only the support vectors among
            them can be circled, so give the training rows.
        y : array-like of shape (n_samples,), default=None
            Their classes. The default is the predicted ones.
        grid_resolution : int, default=300
            The number of points along each side of the grid.
        padding : float, default=0.1
            The space around the rows, as a share of their range.
        xlabel, ylabel : str, default=None
            The default is the name of the column, if it has one.
        ax, legend, scatter_kw
            As in `plot`.

        Returns
        -------
        display : SVMBoundaryDisplay
        """
        if not (isinstance(grid_resolution, Integral) and grid_resolution >= 2):
            raise ValueError(f"grid_resolution must be 2 or more. Got {grid_resolution!r}.")
        if not (isinstance(padding, Real) and 0 <= padding < np.inf):
            raise ValueError(f"padding must be a finite number of 0 or more. Got {padding!r}.")
        plane = Plane(estimator, X)
        xx0, xx1 = plane.grid(grid_resolution, padding)
        regions, leads = plane.evaluate(np.column_stack([xx0.ravel(), xx1.ravel()]))
        display = cls(
            xx0=xx0,
            xx1=xx1,
            regions=regions.reshape(xx0.shape),
            leads=leads.reshape(-1, *xx0.shape),
            class_names=plane.class_names,
            points=plane.points,
            point_classes=plane.point_classes(y),
            support_vectors=plane.support_vectors,
            has_margins=plane.has_margins,
            xlabel=plane.feature_names[0] if xlabel is None else xlabel,
            ylabel=plane.feature_names[1] if ylabel is None else ylabel,
        )
        return display.plot(ax=ax, legend=legend, scatter_kw=scatter_kw)

    def plot(
        self,
        ax: "Axes | None" = None,
        *,
        legend: bool = True,
        scatter_kw: Mapping[str, Any] | None = None,
    ) -> Self:
        """Draw the picture.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. The default is a new figure.
        legend : bool, default=True
            Whether to add a legend. It names up to ten classes.
        scatter_kw : dict, default=None
            For the `scatter` of the rows, such as their size `s`.

        Returns
        -------
        display : SVMBoundaryDisplay
            This one.
        """
        ax = axes_to_draw_on(ax)
        self.ax_, self.figure_ = ax, ax.figure
        colours = _class_colours(len(self.class_names))
        pale = 1 - REGION_OPACITY * (1 - colours)
        self.surface_ = ax.pcolormesh(self.xx0, self.xx1, pale[self.regions], rasterized=True)
        # Two classes have one boundary, and drawing it twice would thicken it.
        self.boundaries_ = self._contours(self.leads[len(self.leads) == 2 :], 0, "solid", 1.3)
        self.margins_ = self._contours(self.leads, 1, "dashed", 0.8) if self.has_margins else []
        style: dict[str, Any] = {"s": 16, "zorder": 3}
        if not {"c", "color", "facecolor", "facecolors"} & set(scatter_kw or {}):
            style["c"] = colours[self.point_classes]
        self.points_ = ax.scatter(*self.points.T, **{**style, **(scatter_kw or {})})
        ring: dict[str, Any] = {"s": 60, "facecolors": "none", "edgecolors": "k", "lw": 0.7}
        self.support_vectors_ = ax.scatter(*self.support_vectors.T, **ring, zorder=3)
        ax.set(xlim=self.xx0[0, [0, -1]], ylim=self.xx1[[0, -1], 0])
        ax.set(xlabel=escape_math(self.xlabel), ylabel=escape_math(self.ylabel))
        self.legend_ = self._legend(colours) if legend else None
        return self

    def _contours(self, leads: NDArray[Any], level: float, style: str, width: float) -> list[Any]:
        return [
            self.ax_.contour(
                self.xx0, self.xx1, lead, [level], colors="k", linestyles=style, linewidths=width
            )
            for lead in leads
            if lead.min() < level < lead.max()
        ]

    def _legend(self, colours: NDArray[Any]) -> Any:
        from matplotlib.lines import Line2D

        entries: list[tuple[Any, str]] = []
        if len(colours) <= MAX_LEGEND_CLASSES:
            for name, colour in zip(self.class_names, colours, strict=True):
                entries.append((Line2D([], [], color=colour, marker="o", ls=""), escape_math(name)))
        if self.margins_:
            entries.append((Line2D([], [], color="k", ls="dashed", lw=0.8), "margin"))
        if len(self.support_vectors):
            entries.append((self.support_vectors_, "support vector"))
        handles, blanks = [handle for handle, _ in entries], [" "] * len(entries)
        legend = self.ax_.legend(handles, blanks, loc="upper left", bbox_to_anchor=(1, 1))
        for text, (_, label) in zip(legend.get_texts(), entries, strict=True):
            text.set_text(label)  # older versions of `legend` drop a label that starts with "_"
        return legend


def _class_colours(n_classes: int) -> NDArray[Any]:
    """Return an RGB row for each class."""
    from matplotlib import colormaps

    if n_classes <= 10:
        return np.asarray(colormaps["tab10"](np.arange(n_classes)))[:, :3]
    return np.asarray(colormaps["turbo"](np.linspace(0, 1, n_classes)))[:, :3]
