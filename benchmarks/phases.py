"""Where a one-thread fit's time goes, and what more threads gain. Run nothing else meanwhile.

The serial share is the time in which only one thread could work. The speed-up on 16 cores is an
estimate from that share, by Amdahl's law.
"""

import argparse
import io
import time
from contextlib import redirect_stderr
from functools import partial
from pathlib import Path

from contestants import fastest
from workloads import KNOWN, ORDINARY, available

import mltk.svm

SHOWN = "select", "blocks", "steps", "update", "reconstruct", "certify", "serial"


def timed_fit(model, X, y) -> tuple[float, dict[str, float]]:
    """The seconds of a fit, and those of each phase as `verbose=2` prints them."""
    with redirect_stderr(io.StringIO()) as printed:
        start = time.perf_counter()
        model.set_params(verbose=2).fit(X, y)
        total = time.perf_counter() - start
    rows = [line.split() for line in printed.getvalue().splitlines() if line.endswith("%")]
    phases = {row[0]: float(row[1]) for row in rows}
    # Validation comes before the first phase, and is serial too.
    phases["serial"] += total - sum(phases[name] for name in phases.keys() - {"serial"})
    return total, phases


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with the data files")
    parser.add_argument("workloads", nargs="*", default=list(ORDINARY), help=", ".join(KNOWN))
    parser.add_argument("--repeat", type=int, default=3, help="runs, of which the best counts")
    args = parser.parse_args()
    columns = "seconds", *SHOWN, "two threads", "16, at most"
    print(f"{'workload':16}" + "".join(f"{name:>12}" for name in columns))
    for name in available(args.workloads, args.data):
        workload = KNOWN[name]
        X, y, *_ = workload.load(args.data)
        kind = getattr(mltk.svm, workload.estimator)
        one, two = (kind(**workload.params, n_threads=count) for count in (1, 2))
        runs = [timed_fit(one, X, y)]
        runs += [timed_fit(one, X, y) for _ in range(args.repeat - 1) if runs[0][0] < 5]
        total, phases = min(runs, key=lambda run: run[0])
        together, _ = fastest(partial(two.fit, X, y), args.repeat)
        serial = phases["serial"] / total
        cells = [f"{total:.3f}", *(f"{phases[phase] / total:.0%}" for phase in SHOWN)]
        cells += [f"{total / together:.2f}x", f"{1 / (serial + (1 - serial) / 16):.1f}x"]
        print(f"{name:16}" + "".join(f"{cell:>12}" for cell in cells), flush=True)


if __name__ == "__main__":
    main()
