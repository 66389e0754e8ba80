"""`mltk grid`."""

from argparse import Namespace
from collections.abc import Iterator

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.metrics import make_scorer
from sklearn.model_selection import PredefinedSplit

from .._solvers.arrays import Floats, Matrix
from ..io._conversion import Estimator
from ..io._files import write_lines
from ..io._model_file import KERNEL_FIELDS
from ..model_selection import SVMSearchCV
from ._console import shows_progress
from ._fitting import estimator_for, fit_matrix
from ._folds import requested_folds
from ._heat_map import check_drawable, draw
from ._inputs import check_outputs, read_training
from ._parser import UsageError
from ._train import train_and_save

Axes = dict[str, list[float]]  # each searched parameter's powers of two, rising
FLAGS = {"C": "log2c", "gamma": "log2g"}


def run(args: Namespace) -> None:
    """Print the best point and its score, and write the files that were asked for."""
    axes = _axes(args)
    check_outputs([args.scores, args.plot, args.model], [args.data])
    if args.plot:
        check_drawable(args.plot)
    X, y = read_training(args)
    estimator = estimator_for(args, X, y)
    scores = _search(args, estimator, axes, X, y)
    # The first of equals has the smallest C and then gamma, which is the smoothest model.
    place = scores.argmin() if is_regressor(estimator) else scores.argmax()
    places = dict(zip(axes, np.unravel_index(place, scores.shape), strict=True))
    best = {name: 2.0 ** axes[name][places[name]] for name in axes}
    print(*best.values(), _rounded(scores.flat[place]), flush=True)

    if args.scores:
        write_lines(args.scores, _score_lines(axes, scores))
    if args.model:
        estimator.set_params(**{name: best[name] for name in best if _has_effect(args, name)})
        train_and_save(args, estimator, X, y, args.model, with_log=False)
    if args.plot:
        shown = {name: [2.0**power for power in axes.get(name, [])] for name in FLAGS}
        draw(args.plot, estimator, shown, scores, int(place))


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
        return name in KERNEL_FIELDS[args.kernel]
    return args.type not in ("nu_svc", "one_class")


def _search(args: Namespace, estimator: Estimator, axes: Axes, X: Matrix, y: Floats) -> Floats:
    """Each point's score over all held-out rows together, as `train -v` reports it."""
    grid = {name: [2.0**power for power in axes[name]] for name in axes if _has_effect(args, name)}
    search = SVMSearchCV(
        clone(estimator).set_params(n_threads=1 if args.threads else None),
        grid,
        scoring=make_scorer(_sum_of_squares if is_regressor(estimator) else _sum_of_percents),
        n_jobs=args.threads or -1,
        refit=False,
        cv=PredefinedSplit(requested_folds(args, y)),
        verbose=int(shows_progress(args)),
        error_score="raise",
    )
    search.fit(fit_matrix(estimator, X), y.astype(int) if is_classifier(estimator) else y)
    scores = search.cv_results_["mean_test_score"] * search.n_splits_ / len(y)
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
    """As grid.py has it, having read six digits from svm-train."""
    return float(f"{score:g}")
