"""Race mltk against its peers on public data: time, memory, score and a float64 optimality check.

Every library runs in a process of its own, on all cores, with tol=1e-3 and a 200 MB cache.
The first library is compared with the others. Run nothing else meanwhile.
"""

import argparse
import json
import subprocess
import sys
from importlib.util import find_spec
from math import nan
from pathlib import Path
from statistics import geometric_mean

from contestants import LIBRARIES, Figures, measure
from workloads import KNOWN, ORDINARY, WORKLOADS, available

COLUMNS = {
    "fit": ".3f",
    "predict": ".3f",
    "peak_mb": ".0f",
    "score": ".4f",
    "n_sv": "d",
    "kkt": ".2e",
}

Results = dict[str, dict[str, Figures]]  # workload -> library -> figures


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with the data files")
    parser.add_argument("workloads", nargs="*", default=list(WORKLOADS), help=", ".join(KNOWN))
    parser.add_argument("--ordinary", action="store_true", help="race the real-valued tables")
    parser.add_argument("--libs", default=list(LIBRARIES), type=lambda names: names.split(","))
    parser.add_argument("--repeat", type=int, default=3, help="runs, of which the best counts")
    parser.add_argument("--chart", type=Path, help="an image file to draw the speed-ups in")
    parser.add_argument("--child", help=argparse.SUPPRESS)
    args = parser.parse_args()
    for names, known in ((args.workloads, KNOWN), (args.libs, LIBRARIES)):
        if unknown := set(names) - set(known):
            parser.error(f"unknown: {', '.join(sorted(unknown))}; known: {', '.join(known)}")
    return args


def is_installed(library: str) -> bool:
    module, package = LIBRARIES[library]
    found = find_spec(module.partition(".")[0]) is not None
    if not found:
        print(f"Skipping {library}: {package} is not installed.")
    return found


def race(workloads: list[str], libraries: list[str], folder: Path, repeat: int) -> Results:
    results: Results = {name: {} for name in workloads}
    print(f"{'workload':16}{'library':9}" + "".join(f"{column:>10}" for column in COLUMNS))
    for name in workloads:
        for library in libraries:
            command = [sys.executable, __file__, str(folder), name]
            command += ["--child", library, "--repeat", str(repeat)]
            output = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
            figures = results[name][library] = json.loads(output.splitlines()[-1])
            cells = [
                format(figures[key], COLUMNS[key]) if key in figures else "-" for key in COLUMNS
            ]
            print(f"{name:16}{library:9}" + "".join(f"{cell:>10}" for cell in cells), flush=True)
    return results


def summarise(results: Results, ours: str, peers: list[str]) -> None:
    for name, group in [*((peer, [peer]) for peer in peers), ("the fastest peer", peers)]:
        for step in ("fit", "predict"):
            ratios = [
                min(times) / row[ours][step]
                for row in results.values()
                if step in row[ours]
                and (times := [row[peer][step] for peer in group if step in row[peer]])
            ]
            if ratios:
                print(
                    f"{ours} vs {name}, {step}: {geometric_mean(ratios):.2f}x (geometric mean), "
                    f"worst {min(ratios):.2f}x"
                )


def draw(results: Results, ours: str, peers: list[str], path: Path) -> None:
    import matplotlib.pyplot as plt  # only a chart needs it

    figure, axes = plt.subplots(
        1, 2, sharex=True, sharey=True, figsize=(9, 4), layout="constrained"
    )
    for ax, step in zip(axes, ("fit", "predict"), strict=True):
        for peer, marker in zip(peers, "osD", strict=False):
            ratios = [row[peer].get(step, nan) / row[ours][step] for row in results.values()]
            ax.plot(ratios, list(results), marker, label=peer)
        ax.axvline(1, color="k", linewidth=0.8)
        ax.set(xscale="log", xlabel=f"{step}: the peer's time over that of {ours}")
        ax.xaxis.set_major_formatter("{x:g}x")
        ax.grid(alpha=0.3)
    axes[0].invert_yaxis()
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    figure.savefig(path)


def main() -> None:
    args = parse_arguments()
    if args.child:
        workload = KNOWN[args.workloads[0]]
        figures = measure(args.child, workload, workload.load(args.data), args.repeat)
        print(json.dumps(figures))
        return
    libraries = list(filter(is_installed, args.libs))
    workloads = available(list(ORDINARY) if args.ordinary else args.workloads, args.data)
    if not (libraries and workloads):
        sys.exit("Nothing to race.")
    results = race(workloads, libraries, args.data, args.repeat)
    summarise(results, libraries[0], libraries[1:])
    if args.chart:
        draw(results, libraries[0], libraries[1:], args.chart)


if __name__ == "__main__":
    main()
