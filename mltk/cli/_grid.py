"""`mltk grid`."""

from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import is_regressor
from sklearn.metrics import make_scorer
from sklearn.model_selection import PredefinedSplit

from .._solvers import KERNELS, Floats
from ..io import KERNEL_OF_TYPE, model_lines, replacing, write_lines
from ..model_selection import SVMSearchCV
from ..plot import SearchHeatMapDisplay, imported
from ._console import shows_progress
from ._inputs import check_outputs, read_training
from ._parser import UsageError
from ._training import Training

Axes = dict[str, list[float]]  # each searched parameter's powers of two, rising
FLAGS = {"C": "log2c", "gamma": "log2g"}
PICTURE_FORMATS = ("png", "pdf", "svg")


def run(args: Namespace) -> None:
    """Print the best point and its score, and write the files that were asked for."""
    axes = _axes(args)
    check_outputs([args.scores, args.plot, args.model], [args.data])
    figure = _new_figure(args.plot) if args.plot else None
    training = Training(args, *read_training(args))
    estimator, scores = training.estimator(), _search(args, training, axes)
    # The first of equals has the smallest C and then gamma, which is the smoothest model.
    place = scores.argmin() if is_regressor(estimator) else scores.argmax()
    places = dict(zip(axes, np.unravel_index(place, scores.shape), strict=True))
    best = {name: 2.0 ** axes[name][places[name]] for name in axes}
    print(*best.values(), _rounded(scores.flat[place]), flush=True)

    if args.scores:
        write_lines(args.scores, _score_lines(axes, scores))
    if args.model:
        training.task = replace(training.task, C=best.get("C", args.cost))
        training.function = replace(training.function, gamma=best.get("gamma", estimator.gamma))
        write_lines(args.model, model_lines(training.fit()[0]))
    if figure:
        _draw(figure, estimator, axes, scores, int(place))
        with replacing(args.plot) as draft:
            figure.savefig(draft, format=_format_of(args.plot))


def _axes(args: Namespace) -> Axes:
    """A parameter without effect keeps one value, since scripts count on its place in the line."""
    axes = {name: sorted(getattr(args, flag) or []) for name, flag in FLAGS.items()}
    if not any(axes.values()):
        raise UsageError("-log2c and -log2g cannot both be null")
    return {
        name: axes[name][: None if _has_effect(args, name) else 1] for name in axes if axes[name]
    }


def _has_effect(args: Namespace, name: str) -> bool:
    if name == "gamma":
        return name in KERNELS[KERNEL_OF_TYPE[args.kernel]].parameters
    return args.type not in ("nu_svc", "one_class")


def _search(args: Namespace, training: Training, axes: Axes) -> Floats:
    """Each point's score over all held-out rows together, as `train -v` reports it."""
    grid = {name: [2.0**power for power in axes[name]] for name in axes if _has_effect(args, name)}
    estimator = training.estimator()
    search = SVMSearchCV(
        estimator.set_params(n_threads=1 if args.threads else None),
        grid,
        scoring=make_scorer(_sum_of_squares if is_regressor(estimator) else _sum_of_percents),
        n_jobs=args.threads or -1,
        refit=False,
        cv=PredefinedSplit(training.requested_folds()),
        verbose=int(shows_progress(args)),
        error_score="raise",
    )
    search.fit(training.X, training.y)
    scores = search.cv_results_["mean_test_score"] * search.n_splits_ / len(training.y)
    return np.reshape(scores, [len(powers) for powers in axes.values()])


def _sum_of_percents(y: Floats, predictions: Floats) -> float:
    return 100.0 * np.count_nonzero(predictions == y)


def _sum_of_squares(y: Floats, predictions: Floats) -> float:
    return float(np.sum((predictions - y) ** 2))


def _score_lines(axes: Axes, scores: Floats) -> Iterator[str]:
    for places, score in np.ndenumerate(scores):
        point = (f"{FLAGS[name]}={axes[name][at]:g}" for name, at in zip(axes, places, strict=True))
        yield f"{' '.join(point)} rate={_rounded(score)}\n"


def _rounded(score: float) -> float:
    """To six digits, which is what grid.py reads from svm-train."""
    return float(f"{score:g}")


def _new_figure(path: str) -> Any:
    """An empty figure. Making it before the search reports a bad name or no matplotlib early."""
    if _format_of(path) not in PICTURE_FORMATS:
        suffixes = ", .".join(PICTURE_FORMATS)
        raise UsageError(f"the name of the heat map must end in one of .{suffixes}")
    return imported("matplotlib.figure").Figure(layout="constrained")


def _format_of(path: str) -> str:
    return Path(path).suffix[1:].lower() or "png"


def _draw(figure: Any, estimator: Any, axes: Axes, scores: Floats, best: int) -> None:
    """Draw the heat map. A parameter that was not searched shows the estimator's own value."""
    C, gamma = (
        [2.0**power for power in axes[name]] if name in axes else [getattr(estimator, name, 1.0)]
        for name in FLAGS
    )
    is_error = is_regressor(estimator)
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
