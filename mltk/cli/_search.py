"""The search behind `mltk grid`: `SVMSearchCV` on the folds and with the score of `train -v`."""

from argparse import Namespace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import ParameterGrid

from .._solvers import Indices
from ..model_selection import SVMSearchCV
from ._console import shows_progress, warn
from ._training import Training

Grid = dict[str, list[float]]  # each parameter's values, rising


class Point(NamedTuple):
    """Parameters that were tried. Rank 1 is best."""

    parameters: dict[str, float]
    score: float
    rank: int
    effort: dict[str, int]  # the "rows" and "folds" that an adaptive search gave it


def is_error(args: Namespace) -> bool:
    """Whether the score is the mean squared error, of which less is better."""
    return args.type.endswith("svr") and not args.scoring


def search(args: Namespace, training: Training, grid: Grid | None) -> list[Point]:
    """Score points of the grid or, with none, of ranges that suit the data.

    Without --scoring, a score is over all held-out rows together, as `train -v` reports it.
    """
    folds, lone_folds = _split_off_lone_folds(training)
    if not folds and (args.scoring or grid is None):
        raise ValueError("No fold has two classes to train on, so there is nothing to choose by.")
    if folds:
        results = _fitted_search(args, training, grid, folds).cv_results_
        points = _points(results, [1 if args.scoring else len(rows) for rows in folds])
        points = [_in_flags(point, training.unit) for point in points]
    else:
        points = [Point(parameters, 0, 1, {}) for parameters in ParameterGrid(grid)]
    if args.scoring:
        if lone_folds:
            warn(args, f"{len(lone_folds)} fold(s) have one class to train on, and are not scored.")
        return points
    if is_error(args):
        return [point._replace(score=0 - point.score) for point in points]
    n_rows, n_scored, n_right = len(training.y), sum(map(len, folds)), 0
    if lone_folds:  # their predictions are the same at every point
        is_right = training.held_out_predictions(lone_folds) == training.y
        n_right = is_right[np.concatenate(lone_folds)].sum()
    return [p._replace(score=100 * (p.score * n_scored + n_right) / n_rows) for p in points]


def _in_flags(point: Point, unit: float) -> Point:
    """The point with C as -c gives it. Rounding undoes the error of multiplying by the unit."""
    if unit == 1 or "C" not in (values := point.parameters):
        return point
    return point._replace(parameters=values | {"C": float(f"{values['C'] / unit:.13g}")})


def _split_off_lone_folds(training: Training) -> tuple[list[Indices], list[Indices]]:
    """The folds, and apart those that leave a single class to train on, which estimators refuse."""
    task, folds = training.task, training.requested_folds()
    if task.classes is None:
        return folds, []
    is_lone = np.array([len(set(task.y[task.without(rows).row_weights > 0])) < 2 for rows in folds])
    return list(compress(folds, ~is_lone)), list(compress(folds, is_lone))


def _fitted_search(
    args: Namespace, training: Training, grid: Grid | None, folds: list[Indices]
) -> Any:
    task, scoring, labels = training.task, args.scoring, None
    if args.type.endswith("svr"):
        y, scoring = task.y, scoring or "neg_mean_squared_error"
    elif task.classes is None:  # no other label can equal a one-class prediction
        y, scoring = np.where(abs(task.y) == 1, task.y, 0).astype(int), scoring or "accuracy"
    elif scoring:  # f1 takes 1 as positive and roc_auc the larger label, so make them the same
        labels = np.argsort(np.argsort(task.classes))
        y = labels[task.y]
    else:
        y, scoring = task.y, _accuracy_of_most_probable if args.probability else "accuracy"
    if grid and "C" in grid:
        grid = grid | {"C": [C * training.unit for C in grid["C"]]}
    threads = 1 if args.threads else None
    prefix, rows = "svm__" * bool(training.transformer), np.arange(len(y))
    search = SVMSearchCV(
        training.estimator(
            labels, n_threads=threads, probability=args.probability, random_state=args.seed
        ),
        grid and {prefix + name: values for name, values in grid.items()},
        scoring=scoring,
        n_jobs=args.threads or -1,
        refit=False,
        cv=[(np.delete(rows, held_out), held_out) for held_out in folds],
        verbose=int(shows_progress(args)),
        error_score="raise",
        strategy="adaptive" if args.adaptive and grid != {} else "grid",
        random_state=args.seed,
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


def _points(results: dict[str, Any], fold_weights: list[int]) -> list[Point]:
    """The candidates that have a score, which is the weighted mean over the folds they got."""
    by_fold = np.array([results[f"split{k}_test_score"] for k in range(len(fold_weights))])
    kept = np.flatnonzero(~np.isnan(results["mean_test_score"]))
    if not len(kept):
        raise ValueError("The score is undefined on some fold, so there is no best point.")
    by_fold, ranks = by_fold[:, kept], results["rank_test_score"][kept]
    scores = np.dot(fold_weights, np.nan_to_num(by_fold)) / np.dot(fold_weights, ~np.isnan(by_fold))
    efforts = [name for name in ("rows", "folds") if f"n_{name}" in results]
    if not efforts:  # the search's own ranks weigh the folds alike
        ranks = np.where(np.isclose(scores, scores.max(), rtol=1e-12, atol=0), 1, 2)
    return [
        Point(
            {name.removeprefix("svm__"): float(x) for name, x in results["params"][index].items()},
            float(score),
            int(rank),
            {name: int(results[f"n_{name}"][index]) for name in efforts},
        )
        for index, score, rank in zip(kept, scores, ranks, strict=True)
    ]
