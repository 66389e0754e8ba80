"""`mltk grid`."""

import math
from argparse import Namespace
from dataclasses import replace
from difflib import get_close_matches
from operator import attrgetter
from typing import Any

import numpy as np
from sklearn.metrics import get_scorer_names

from .._solvers import KERNELS
from ..io import KERNEL_OF_TYPE, replacing, write_lines
from ..plot import SearchHeatMapDisplay, imported
from ._console import print_results, warn
from ._parser import UsageError
from ._search import Grid, Point, is_error, search
from ._train import held_out_scores, print_notes
from ._training import Training
from ._usage import picture_format

RANGE_FLAGS = {"C": "log2c", "gamma": "log2g"}
OTHER_FLAGS = {"epsilon": "-p", "nu": "-n"}  # which only an adaptive search chooses


def run(args: Namespace) -> None:
    """Print the best point and its score, and write the files that were asked for."""
    _check_flags(args)
    figure = imported("matplotlib.figure").Figure(layout="constrained") if args.plot else None
    training, ranges = Training(args), _ranges(args)
    print_notes(args, training)
    grid = {name: values for name, values in ranges.items() if _has_effect(args, name)}
    # A parameter without effect shows one value, since scripts count on its place in the line.
    shown = {name: values[0] for name, values in ranges.items()}
    points = [
        point._replace(parameters=shown | point.parameters)
        for point in search(args, training, None if _chooses_ranges(args) else grid)
    ]
    # The first of equals has the smallest C and then gamma, which is the smoothest model.
    best = min(points, key=attrgetter("rank"))
    chosen: dict[str, Any] = {"C": args.cost, "gamma": training.function.gamma} | best.parameters
    training.function = replace(training.function, gamma=chosen.pop("gamma"))
    training.task = replace(training.task, **chosen | {"C": chosen["C"] * training.unit})
    if training.table:
        folds = training.folds(args.folds)[: best.effort.get("folds")]
        print_results(args, held_out_scores(args, training, folds))
    print_results(args, _result_lines(best))

    if args.scores:
        write_lines(args.scores, map(_score_line, points))
    if args.model:
        training.save(args.model)
    if figure:
        _draw(args, figure, training, points, best)


def _check_flags(args: Namespace) -> None:
    if (name := args.scoring) is not None and name not in get_scorer_names():
        similar = ", ".join(get_close_matches(name, get_scorer_names()) or ["accuracy", "r2"])
        raise UsageError(f"scikit-learn has no scorer {name!r}; it has {similar} and more")
    for name, flag in (("cost", "log2c"), ("gamma", "log2g")):
        if name in args.given and getattr(args, flag):
            warn(
                args, f"-{flag[-1]} is ignored, since it is searched. To keep it, add -{flag} null."
            )


def _ranges(args: Namespace) -> Grid:
    powers = {name: sorted(getattr(args, flag) or []) for name, flag in RANGE_FLAGS.items()}
    return {name: [2.0**power for power in powers[name]] for name in powers if powers[name]}


def _has_effect(args: Namespace, name: str) -> bool:
    if name == "gamma":
        return name in KERNELS[KERNEL_OF_TYPE[args.kernel]].parameters
    return args.type not in ("nu_svc", "one_class")


def _chooses_ranges(args: Namespace) -> bool:
    """Whether the search may take its ranges from the data, and with them choose epsilon or nu."""
    if not args.adaptive or args.type == "one_class":  # the least nu would always score best
        return False
    other = {"epsilon_svr": "epsilon", "nu_svc": "nu"}.get(args.type)
    return not args.given & {*RANGE_FLAGS.values(), other}


def _result_lines(best: Point) -> list[str]:
    """Any further flag that the search chose, and then the last line of grid.py."""
    values = best.parameters
    further = [f"{flag} {values[name]}" for name, flag in OTHER_FLAGS.items() if name in values]
    numbers = [*(values[name] for name in RANGE_FLAGS if name in values), _rounded(best.score)]
    return [*further, " ".join(map(str, numbers))]


def _score_line(point: Point) -> str:
    words = [
        f"{RANGE_FLAGS[name]}={math.log2(value):g}" if name in RANGE_FLAGS else f"{name}={value}"
        for name, value in (point.parameters | point.effort).items()
    ]
    return f"{' '.join(words)} rate={_rounded(point.score)}\n"


def _rounded(score: float) -> float:
    """To six digits, which is what grid.py reads from svm-train."""
    return float(f"{score:g}")


def _draw(
    args: Namespace, figure: Any, training: Training, points: list[Point], best: Point
) -> None:
    def cell_of(point: Point) -> tuple[float, float]:
        values = point.parameters
        return values.get(name, args.cost), values.get("gamma", training.function.gamma)

    name = "nu" if "nu" in best.parameters else "C"
    # Where epsilon varies too, a cell shows the point that ranks highest.
    ranked = [*sorted(points, key=attrgetter("rank"), reverse=True), best]
    score_of = {cell_of(point): point.score for point in ranked}
    rows, columns = (sorted(set(values)) for values in zip(*score_of, strict=True))
    scores = [[score_of.get((row, column), np.nan) for column in columns] for row in rows]
    display = SearchHeatMapDisplay(
        scores=scores,
        x_values=columns,
        y_values=rows,
        y_name=name,
        score_name=args.scoring or ("Mean squared error" if is_error(args) else "Accuracy (%)"),
        best=(rows.index(cell_of(best)[0]), columns.index(cell_of(best)[1])),
    )
    # The colours span the better half of the scores, which for errors is the lower.
    colours: Any = {"cmap": "viridis_r", "vmax": np.nanmedian(scores)} if is_error(args) else {}
    display.plot(figure.subplots(), **colours)
    with replacing(args.plot) as draft:
        figure.savefig(draft, format=picture_format(args.plot))
