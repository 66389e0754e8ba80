"""`mltk grid`."""

from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from difflib import get_close_matches
from itertools import compress
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer_names

from .._solvers import KERNELS, Floats, Indices
from ..io import KERNEL_OF_TYPE, REGRESSOR_TYPES, replacing, write_lines
from ..model_selection import SVMSearchCV
from ..plot import SearchHeatMapDisplay, imported
from ._console import print_results, shows_progress, warn
from ._parser import UsageError
from ._training import Training
from ._usage import picture_format

Axes = dict[str, list[float]]  # each searched parameter's powers of two, rising
FLAGS = {"C": "log2c", "gamma": "log2g"}


def run(args: Namespace) -> None:
    """Print the best point and its score, and write the files that were asked for."""
    _check_scoring(args.scoring)
    figure = imported("matplotlib.figure").Figure(layout="constrained") if args.plot else None
    axes, training = _axes(args), Training(args)
    scores, place = _search(args, training, axes)
    places = dict(zip(axes, np.unravel_index(place, scores.shape), strict=True))
    best = {name: 2.0 ** axes[name][places[name]] for name in axes}
    print_results(args, [" ".join(map(str, [*best.values(), _rounded(scores.flat[place])]))])

    point = {"C": args.cost, "gamma": training.function.gamma} | best
    if args.scores:
        write_lines(args.scores, _score_lines(axes, scores))
    if args.model:
        training.task = replace(training.task, C=point["C"])
        training.function = replace(training.function, gamma=point["gamma"])
        training.save(args.model)
    if figure:
        C, gamma = ([2.0**power for power in axes.get(name, [])] or [point[name]] for name in FLAGS)
        _draw(args, figure, C, gamma, scores, place)


def _check_scoring(name: str | None) -> None:
    if name is not None and name not in get_scorer_names():
        similar = get_close_matches(name, get_scorer_names()) or ["balanced_accuracy", "r2"]
        raise UsageError(
            f"scikit-learn has no scorer {name!r}; it has {', '.join(similar)} and more"
        )


def _axes(args: Namespace) -> Axes:
    """A parameter without effect keeps one value, since scripts count on its place in the line."""
    axes = {name: sorted(getattr(args, flag) or []) for name, flag in FLAGS.items()}
    return {
        name: axes[name][: None if _has_effect(args, name) else 1] for name in axes if axes[name]
    }


def _has_effect(args: Namespace, name: str) -> bool:
    if name == "gamma":
        return name in KERNELS[KERNEL_OF_TYPE[args.kernel]].parameters
    return args.type not in ("nu_svc", "one_class")


def _is_error(args: Namespace) -> bool:
    """Whether the score is the mean squared error, of which less is better."""
    return args.type in REGRESSOR_TYPES and not args.scoring


def _search(args: Namespace, training: Training, axes: Axes) -> tuple[Floats, int]:
    """Each point's score, which is NaN if it was not tried, and the flat index of the best.

    Without --scoring, a score is over all held-out rows together, as `train -v` reports it.
    """
    folds, lone_folds = _split_off_lone_folds(training)
    if args.scoring and not folds:
        raise ValueError("--scoring needs a fold that has two classes to train on.")
    if args.scoring and lone_folds:
        warn(args, f"{len(lone_folds)} fold(s) have one class to train on, and are not scored.")
    scores, best = np.zeros([len(powers) for powers in axes.values()]), 0
    if folds:
        search = _fitted_search(args, training, axes, folds)
        sizes = np.array([1 if args.scoring else len(rows) for rows in folds])
        scores, best = _tabulated(search, axes, sizes, scores.shape)
    if args.scoring:
        return scores, best
    if _is_error(args):
        return 0 - scores, best
    lone_rows = np.concatenate([np.arange(0), *lone_folds])
    is_right = training.held_out_predictions(lone_folds) == training.y if lone_folds else lone_rows
    n_right = scores * (len(training.y) - len(lone_rows)) + is_right[lone_rows].sum()
    return 100 * n_right / len(training.y), best


def _split_off_lone_folds(training: Training) -> tuple[list[Indices], list[Indices]]:
    """The folds, and apart those that leave a single class to train on, which estimators refuse."""
    task, folds = training.task, training.requested_folds()
    if task.classes is None:
        return folds, []
    is_lone = np.array([len(set(task.y[task.without(rows).row_weights > 0])) < 2 for rows in folds])
    return list(compress(folds, ~is_lone)), list(compress(folds, is_lone))


def _fitted_search(args: Namespace, training: Training, axes: Axes, folds: list[Indices]) -> Any:
    task, scoring, labels = training.task, args.scoring, None
    if args.type in REGRESSOR_TYPES:
        y, scoring = task.y, scoring or "neg_mean_squared_error"
    elif task.classes is None:  # no other label can equal a one-class prediction
        y, scoring = np.where(abs(task.y) == 1, task.y, 0).astype(int), scoring or "accuracy"
    elif scoring:  # f1 takes 1 as positive and roc_auc the larger label, so make them the same
        labels = np.argsort(np.argsort(task.classes))
        y = labels[task.y]
    else:
        y, scoring = task.y, _accuracy_of_most_probable if args.probability else "accuracy"
    threads = 1 if args.threads else None
    prefix, rows = "svm__" * args.scale, np.arange(len(y))
    search = SVMSearchCV(
        training.estimator(
            labels, n_threads=threads, probability=args.probability, random_state=args.seed
        ),
        {
            prefix + name: [2.0**power for power in axes[name]]
            for name in axes
            if _has_effect(args, name)
        },
        scoring=scoring,
        n_jobs=args.threads or -1,
        refit=False,
        cv=[(np.delete(rows, held_out), held_out) for held_out in folds],
        verbose=int(shows_progress(args)),
        error_score="raise",
    )
    try:
        return search.fit(training.X, y)
    except (AttributeError, ValueError) as error:
        if not args.scoring:
            raise
        needs_probabilities = "predict_proba" in str(error) and task.classes is not None
        cause = "It needs probabilities, so add -b 1." if needs_probabilities else error
        raise ValueError(f"The search by {args.scoring} failed. {cause}") from error


def _accuracy_of_most_probable(estimator: Any, X: Any, y: Indices) -> float:
    return float(np.mean(estimator.classes_[estimator.predict_proba(X).argmax(axis=1)] == y))


def _tabulated(search: Any, axes: Axes, sizes: Indices, shape: Any) -> tuple[Floats, int]:
    """The scores on the grid, with the folds weighted by these sizes, and the best one's index."""
    results = search.cv_results_
    by_fold = np.array([results[f"split{fold}_test_score"] for fold in range(len(sizes))])
    scores = np.reshape(sizes @ by_fold / sizes.sum(), shape)
    if np.isnan(scores).all():
        raise ValueError("The score is undefined on some fold, so there is no best point.")
    # The first of equals has the smallest C and then gamma, which is the smoothest model.
    is_best = np.isclose(scores, np.nanmax(scores), rtol=1e-12, atol=0)
    return scores, int(is_best.argmax())


def _score_lines(axes: Axes, scores: Floats) -> Iterator[str]:
    for places, score in np.ndenumerate(scores):
        point = (f"{FLAGS[name]}={axes[name][at]:g}" for name, at in zip(axes, places, strict=True))
        if not np.isnan(score):
            yield f"{' '.join(point)} rate={_rounded(score)}\n"


def _rounded(score: float) -> float:
    """To six digits, which is what grid.py reads from svm-train."""
    return float(f"{score:g}")


def _draw(
    args: Namespace, figure: Any, C: list[float], gamma: list[float], scores: Floats, best: int
) -> None:
    display = SearchHeatMapDisplay(
        scores=scores.reshape(len(C), len(gamma)),
        x_values=gamma,
        y_values=C,
        score_name=args.scoring or ("Mean squared error" if _is_error(args) else "Accuracy (%)"),
        best=divmod(best, len(gamma)),
    )
    # The colours span the better half of the scores, which for errors is the lower.
    colours: Any = {"cmap": "viridis_r", "vmax": np.nanmedian(scores)} if _is_error(args) else {}
    display.plot(figure.subplots(), **colours)
    with replacing(args.plot) as draft:
        figure.savefig(draft, format=picture_format(args.plot))
