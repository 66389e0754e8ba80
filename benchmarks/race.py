"""Race mltk against its peers on public data: time, memory, score and a float64 optimality check.

Every library runs in a process of its own, on all cores, with tol=1e-3 and a 200 MB cache.
The first library is compared with the others. Run nothing else meanwhile.
"""

import argparse
import json
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from statistics import geometric_mean

from contestants import LIBRARIES, Figures, measure
from workloads import WORKLOADS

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
    parser.add_argument("workloads", nargs="*", default=list(WORKLOADS), help=", ".join(WORKLOADS))
    parser.add_argument("--libs", default=list(LIBRARIES), type=lambda names: names.split(","))
    parser.add_argument("--repeat", type=int, default=3, help="runs, of which the best counts")
    parser.add_argument("--child", help=argparse.SUPPRESS)
    args = parser.parse_args()
    for names, known in ((args.workloads, WORKLOADS), (args.libs, LIBRARIES)):
        if unknown := set(names) - set(known):
            parser.error(f"unknown: {', '.join(sorted(unknown))}; known: {', '.join(known)}")
    return args


def is_installed(library: str) -> bool:
    module, package = LIBRARIES[library]
    found = find_spec(module.partition(".")[0]) is not None
    if not found:
        print(f"Skipping {library}: {package} is not installed.")
    return found


def has_files(workload: str, folder: Path) -> bool:
    missing = [name for name in WORKLOADS[workload].files if not (folder / name).exists()]
    if missing:
        print(f"Skipping {workload}: {folder} has no {' or '.join(missing)}.")
    return not missing


def race(workloads: list[str], libraries: list[str], folder: Path, repeat: int) -> Results:
    results: Results = {name: {} for name in workloads}
    print(f"{'workload':12}{'library':9}" + "".join(f"{column:>10}" for column in COLUMNS))
    for name in workloads:
        for library in libraries:
            command = [sys.executable, __file__, str(folder), name]
            command += ["--child", library, "--repeat", str(repeat)]
            output = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
            figures = results[name][library] = json.loads(output.splitlines()[-1])
            cells = [
                format(figures[key], COLUMNS[key]) if key in figures else "-" for key in COLUMNS
            ]
            print(f"{name:12}{library:9}" + "".join(f"{cell:>10}" for cell in cells), flush=True)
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


def main() -> None:
    args = parse_arguments()
    if args.child:
        workload = WORKLOADS[args.workloads[0]]
        figures = measure(args.child, workload.load(args.data), workload.params, args.repeat)
        print(json.dumps(figures))
        return
    libraries = list(filter(is_installed, args.libs))
    workloads = [name for name in args.workloads if has_files(name, args.data)]
    if not (libraries and workloads):
        sys.exit("Nothing to race.")
    summarise(race(workloads, libraries, args.data, args.repeat), libraries[0], libraries[1:])


if __name__ == "__main__":
    main()
