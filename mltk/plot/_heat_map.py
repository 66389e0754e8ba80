"""A search's score over two of its parameters."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from ._matplotlib import axes_to_draw_on, escape_math

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D

MAX_TICKS = 12
MAX_UNTRIED = 100  # values on an axis; more would shrink the tried cells to specks


class SearchHeatMapDisplay:
    """A heat map of a search's mean test score over two parameters, with the best point marked.

    Make one with `from_search`.

    Parameters
    ----------
    scores : array-like of shape (len(y_values), len(x_values))
        NaN where there is no score.
    x_values, y_values : sequence
        The parameters' values, from left to right and from the bottom up.
    x_name, y_name : str, default="gamma", "C"
        The labels of the axes.
    score_name : str, default="Mean test score"
        The label of the colour bar.
    best : (int, int), default=None
        The row and column of `scores` to mark. The default is the highest score.
    sampled : array-like of bool, shaped like scores, default=None
        The cells that were scored on a sample of the rows. They get a dot.

    Attributes
    ----------
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure
    im_ : matplotlib AxesImage
        The heat map.
    colorbar_ : matplotlib Colorbar or None
    best_marker_ : matplotlib Line2D or None
        None if there is no score at all.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from mltk.model_selection import SVMSearchCV
    >>> from mltk.plot import SearchHeatMapDisplay
    >>> from mltk.svm import SVC
    >>> search = SVMSearchCV(SVC()).fit(*load_iris(return_X_y=True))
    >>> SearchHeatMapDisplay.from_search(search).scores.shape
    (11, 10)
    """

    def __init__(
        self,
        *,
        scores: ArrayLike,
        x_values: Sequence[Any],
        y_values: Sequence[Any],
        x_name: str = "gamma",
        y_name: str = "C",
        score_name: str = "Mean test score",
        best: tuple[int, int] | None = None,
        sampled: ArrayLike | None = None,
    ) -> None:
        self.scores = np.asarray(scores, dtype=float)
        self.x_values, self.y_values = x_values, y_values
        self.x_name, self.y_name, self.score_name = x_name, y_name, score_name
        self.best, self.sampled = best, sampled

    @classmethod
    def from_search(
        cls,
        search: Any,
        *,
        x: str = "gamma",
        y: str = "C",
        metric: str | None = None,
        ax: "Axes | None" = None,
        colorbar: bool = True,
        **image_kw: Any,
    ) -> Self:
        """Draw the scores of a fitted search.

        Where other parameters vary too, a cell shows the best score that any of them reaches.
        Untried cells are blank. Of an adaptive search, a cell shows a score on the most rows that
        it got, and has a dot if those were a sample.

        Parameters
        ----------
        search : SVMSearchCV or GridSearchCV
            A fitted search.
        x, y : str, default="gamma", "C"
            The parameters along the axes. A pipeline step's prefix may be left out.
        metric : str, default=None
            Which of several metrics to show. The default is the one that `refit` names.
        ax, colorbar, **image_kw
            As in `plot`.

        Returns
        -------
        display : SearchHeatMapDisplay
            Its mark is on the search's best candidate or, for another metric than the one that
            chose it, on the highest score.
        """
        check_is_fitted(search, "cv_results_")
        candidates = search.cv_results_["params"]
        x_key, y_key = _full_name(x, candidates), _full_name(y, candidates)
        if x_key == y_key:
            raise ValueError(f"x and y must be two parameters, but both are {x_key!r}.")
        metric = _metric(search, metric)
        shown = [index for index, each in enumerate(candidates) if x_key in each and y_key in each]
        if not shown:
            raise ValueError(f"No candidate of the search has both {x_key!r} and {y_key!r}.")
        shown = _without_strays(search, shown, (x_key, y_key))
        x_values, columns = _axis([candidates[k][x_key] for k in shown], search, x_key)
        y_values, rows = _axis([candidates[k][y_key] for k in shown], search, y_key)
        n_rows = np.asarray(search.cv_results_.get("n_rows", np.ones(len(candidates), int)))
        scores, most_rows = np.full((2, len(y_values), len(x_values)), np.nan)
        np.fmax.at(most_rows, (rows, columns), n_rows[shown])
        means = search.cv_results_[f"mean_test_{metric}"][shown]
        is_fullest = n_rows[shown] == most_rows[rows, columns]
        np.fmax.at(scores, (rows, columns), np.where(is_fullest, means, np.nan))
        cells = dict(zip(shown, zip(rows, columns, strict=True), strict=True))
        is_refit_metric = metric in ("score", search.refit) or callable(search.refit)
        best = cells.get(getattr(search, "best_index_", -1)) if is_refit_metric else None
        if best and "n_folds" in search.cv_results_:  # others may score higher on fewer folds
            scores[best] = means[shown.index(search.best_index_)]
        name = search.scoring if isinstance(search.scoring, str) else metric
        display = cls(
            scores=scores,
            x_values=x_values,
            y_values=y_values,
            x_name=x,
            y_name=y,
            score_name=f"Mean test {name}",
            best=best,
            sampled=most_rows < n_rows.max(),
        )
        return display.plot(ax=ax, colorbar=colorbar, **image_kw)

    def plot(self, ax: "Axes | None" = None, *, colorbar: bool = True, **image_kw: Any) -> Self:
        """Draw the heat map.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw. The default is a new figure.
        colorbar : bool, default=True
            Whether to add a colour bar.
        **image_kw : dict
            For `imshow`, such as `cmap`. Unless they give `norm`, `vmin` or `vmax`, the colours
            span the scores above the median, so that very low scores do not hide their differences.

        Returns
        -------
        display : SearchHeatMapDisplay
            This one.
        """
        shape = len(self.y_values), len(self.x_values)
        if self.scores.shape != shape:
            raise ValueError(f"scores has shape {self.scores.shape}, but the values make {shape}.")
        ax = axes_to_draw_on(ax)
        self.ax_, self.figure_ = ax, ax.figure
        scores = np.ma.masked_invalid(self.scores)
        finite = scores.compressed()
        if finite.size and not {"norm", "vmin", "vmax"} & set(image_kw):
            middle = np.median(finite)
            image_kw["vmin"] = middle if middle < finite.max() else None
        image_kw = {"origin": "lower", "aspect": "auto", "interpolation": "nearest", **image_kw}
        self.im_ = ax.imshow(scores, **image_kw)
        self.colorbar_ = None
        if colorbar:
            extend = "min" if (finite < self.im_.get_clim()[0]).any() else "neither"
            label = escape_math(self.score_name)
            self.colorbar_ = ax.figure.colorbar(self.im_, ax=ax, label=label, extend=extend)
        ax.set_xticks(*_ticks(self.x_values))
        ax.set_yticks(*_ticks(self.y_values))
        if not _power_base(self.x_values):
            ax.tick_params(axis="x", labelrotation=45)
        ax.set(xlabel=escape_math(self.x_name), ylabel=escape_math(self.y_name))
        if self.sampled is not None and np.any(self.sampled):
            rows, columns = np.nonzero(np.asarray(self.sampled))
            ax.plot(columns, rows, ".", markerfacecolor="white", markeredgecolor="black")
            ax.set_xlabel(f"{ax.get_xlabel()}\n(dots: scored on a sample of the rows)")
        self.best_marker_: Line2D | None = None
        if finite.size:
            self._mark(*(self.best or np.unravel_index(scores.argmax(), shape)))
        return self

    def _mark(self, row: Any, column: Any) -> None:
        [self.best_marker_] = self.ax_.plot(
            column, row, "*", markersize=16, markerfacecolor="white", markeredgecolor="black"
        )
        x, y = _text(self.x_values[column]), _text(self.y_values[row])
        where = f"{self.y_name} = {y}, {self.x_name} = {x}"
        self.ax_.set_title(escape_math(f"Best: {self.scores[row, column]:.4g} at {where}"))


def _full_name(name: str, candidates: Sequence[Mapping[str, Any]]) -> str:
    names = sorted({key for candidate in candidates for key in candidate})
    matches = [name] if name in names else [key for key in names if key.endswith(f"__{name}")]
    if len(matches) != 1:
        problem = "is ambiguous" if matches else "was not searched"
        raise ValueError(f"The parameter {name!r} {problem}. Choose x and y from {names}.")
    return matches[0]


def _metric(search: Any, metric: str | None) -> str:
    prefix = "mean_test_"
    names = [key.removeprefix(prefix) for key in search.cv_results_ if key.startswith(prefix)]
    if len(names) == 1 and metric in (None, search.scoring):
        return str(names[0])
    chosen = search.refit if metric is None else metric
    if chosen not in names:
        raise ValueError(f"metric must be one of the search's, {names}. Got {metric!r}.")
    return str(chosen)


def _without_strays(search: Any, shown: list[int], names: Sequence[str]) -> list[int]:
    """Default ranges are powers of two. The estimator's own values are left out unless they won."""
    if getattr(search, "strategy", "") != "adaptive" or any(_listed(search, n) for n in names):
        return shown
    params = search.cv_results_["params"]
    even = [k for k in shown if all(math.frexp(params[k][name])[0] == 0.5 for name in names)]
    return even if getattr(search, "best_index_", -1) in even else shown


def _listed(search: Any, name: str) -> list[Any]:
    """The lists or distributions that `param_grid` has for a parameter."""
    grids = [search.param_grid] if isinstance(search.param_grid, Mapping) else search.param_grid
    return [grid[name] for grid in grids or () if name in grid]


def _axis(values: Sequence[Any], search: Any, name: str) -> tuple[list[Any], list[int]]:
    """Return the axis, sorted with numbers first, and each given value's index on it."""
    every = [*_untried(values, search, name), *values]
    keys = [(0, value) if isinstance(value, Real) else (1, repr(value)) for value in every]
    by_key, keys = dict(zip(keys, every, strict=True)), keys[-len(values) :]
    indices = {key: index for index, key in enumerate(sorted(by_key))}
    return [by_key[key] for key in indices], [indices[key] for key in keys]


def _untried(values: Sequence[Any], search: Any, name: str) -> list[Any]:
    """Values that a random or adaptive search could have tried, which keep the axis even."""
    if getattr(search, "strategy", "grid") == "grid":
        return []
    if not (lists := _listed(search, name)):
        if _power_base(values) != 2:
            return []
        powers = sorted({round(math.log2(value)) for value in values})
        step = math.gcd(*(power - powers[0] for power in powers)) or 1
        return [2.0**power for power in range(powers[0], powers[-1], step)]
    listed = [value for each in lists if not hasattr(each, "rvs") for value in each]
    return listed if len(listed) <= MAX_UNTRIED else []


def _ticks(values: Sequence[Any]) -> tuple[range, list[str]]:
    indices = range(0, len(values), math.ceil(len(values) / MAX_TICKS))
    if base := _power_base(values):
        return indices, [f"${base}^{{{round(math.log(values[k], base))}}}$" for k in indices]
    return indices, [escape_math(_text(values[k])) for k in indices]


def _power_base(values: Sequence[Any]) -> int | None:
    """Return 2 or 10 if all values are whole powers of it and some exponent exceeds 3 in size."""
    if not all(isinstance(value, Real) and 0 < float(value) < math.inf for value in values):
        return None
    for base in (2, 10):
        exponents = np.log(np.array(values, dtype=float)) / math.log(base)
        if np.allclose(exponents, exponents.round()) and abs(exponents).max() > 3.5:
            return base
    return None


def _text(value: Any) -> str:
    return f"{value:.5g}" if isinstance(value, float | np.floating) else str(value)
