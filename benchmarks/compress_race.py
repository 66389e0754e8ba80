"""How small and how fast `mltk.svm.compress` makes a model, and what that costs in test score.

A ratio is the support vectors over the vectors kept. The last column is the time of compressing
over that of the fit. Run nothing else meanwhile.
"""

import argparse
from functools import partial
from pathlib import Path
from typing import Any

from conditions import best_times
from workloads import WORKLOADS, available

import mltk.svm

# For each workload, a ratio and the test score that it may lose there.
GOALS = {
    "magic": (100, 0.003),
    "a9a": (100, 0.002),
    "housing": (30, 0.004),
    "letter": (10, 0.007),
    "fashion10k": (20, 0.01),
}
FURTHER_RATIOS = 30, 100, 300, 1000
TITLES = "vectors", "kept", "score", "loss", "faster", "seconds", "fits"


def timed(call: Any) -> tuple[Any, float]:
    results = []
    [seconds] = best_times([lambda: results.append(call())], repeat=1)
    return results[0], seconds


def measure(name: str, folder: Path, further: bool) -> list[tuple[int, float]]:
    """Print a row per ratio. Return the sizes and scores, beginning with the full model's."""
    workload, (goal, allowed) = WORKLOADS[name], GOALS[name]
    X, y, X_test, y_test = workload.load(folder)
    full, fit = timed(partial(getattr(mltk.svm, workload.estimator)(**workload.params).fit, X, y))
    curve = [(n_vectors := len(full.support_), score := full.score(X_test, y_test))]
    for ratio in [goal, *(each for each in FURTHER_RATIOS if further and each > goal)]:
        if (kept := n_vectors // ratio) < len(full.n_support_):
            break
        small, seconds = timed(partial(mltk.svm.compress, full, X, n_vectors=kept, random_state=0))
        curve.append((kept, small.score(X_test, y_test)))
        slow, fast = best_times([partial(model.predict, X_test) for model in (full, small)])
        loss = score - curve[-1][1]
        figures = (
            f"{score:10.4f}{loss:10.4f}{slow / fast:10.1f}{seconds:10.2f}{seconds / fit:10.1f}"
        )
        verdict = "  missed" * (ratio == goal and bool(loss > allowed))
        print(f"{name:12}{n_vectors:10}{kept:10}{figures}{verdict}", flush=True)
    return curve


def draw(curves: dict[str, list[tuple[int, float]]], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((7, 3.6), layout="constrained")
    axes = figure.subplots()
    for name, curve in curves.items():
        [line] = axes.semilogx(*zip(*curve, strict=True), marker=".")
        axes.plot(*curve[0], "o", color=line.get_color())
        axes.annotate(name, curve[0], (7, -3), textcoords="offset points", color=line.get_color())
    axes.set(xlabel="Vectors (the large dot is the full model)", ylabel="Test accuracy or R²")
    axes.set_xlim(right=5 * max(curve[0][0] for curve in curves.values()))
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with the data files")
    parser.add_argument("workloads", nargs="*", default=list(GOALS), help=", ".join(GOALS))
    parser.add_argument("--plot", type=Path, help="try higher ratios too, and draw the scores here")
    args = parser.parse_args()
    if unknown := set(args.workloads) - set(GOALS):
        parser.error(f"unknown: {', '.join(sorted(unknown))}; known: {', '.join(GOALS)}")
    print(f"{'':12}" + "".join(f"{title:>10}" for title in TITLES))
    names = available(args.workloads, args.data)
    curves = {name: measure(name, args.data, bool(args.plot)) for name in names}
    if args.plot and curves:
        draw(curves, args.plot)


if __name__ == "__main__":
    main()
