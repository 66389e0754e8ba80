"""Time and memory of reading a table, beside `pandas.read_csv` on the same file.

mltk's figure covers all that precedes a fit or a prediction: the layout, the parsing, the kinds of
the columns and the labels. Each run has a process of its own. Run nothing else meanwhile.
"""

import argparse
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd

from mltk.io import NewTable, TrainingTable


def write_table(path: Path, n_rows: int, is_mixed: bool) -> None:
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(n_rows, 10)).round(4)).add_prefix("x")
    table["y"] = np.where(table["x0"] > 0, "spam", "ham")
    if is_mixed:
        table["x1"] = table["x1"].where(rng.random(n_rows) > 0.05)
        table["x2"] = rng.choice(["red", "green", "blue", ""], n_rows)
        table["x3"] = rng.choice(pd.date_range("2020", periods=999).strftime("%F"), n_rows)
        table["x4"] = [f"A{row}" for row in range(n_rows)]
    table.to_csv(path, index=False)
    table[:500].to_csv(path.with_suffix(".head"), index=False)


def measure(reader: str, path: Path) -> tuple[float, int]:
    """The seconds, and the growth of the peak memory."""
    schema = TrainingTable.read(path.with_suffix(".head"), "y", [], True, None, True).encoder.schema
    peak, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.perf_counter()
    if reader == "pandas":
        pd.read_csv(path)
    elif reader == "train":
        TrainingTable.read(path, "y", [], True, None, True)
    else:
        NewTable.read(path, schema, None, [], True)
    return time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10**6)
    parser.add_argument("--repeat", type=int, default=3, help="runs, of which the best counts")
    parser.add_argument("--mixed", action="store_true", help="add gaps, categories, dates and IDs")
    args, best = parser.parse_args(), {}
    pool = ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1)
    with pool, tempfile.TemporaryDirectory() as folder:
        pool.submit(write_table, path := Path(folder, "t.csv"), args.rows, args.mixed).result()
        for reader in ("pandas", "train", "predict"):
            runs = [pool.submit(measure, reader, path).result() for _ in range(args.repeat)]
            best[reader] = np.maximum(np.min(runs, axis=0), [0, 1])
            slower, larger = best[reader] / best["pandas"]
            print(f"{reader:8}{best[reader][0]:6.2f} s {slower:5.2f}x, memory {larger:.2f}x")


if __name__ == "__main__":
    main()
