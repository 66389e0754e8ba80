"""Race one two-class fit on a local Dask cluster against the same fit on one thread.

It also counts what the cluster's rounds send and how long they wait, and from that estimates the
speed-up on larger clusters. The exit status is 1 if the two models differ. Run nothing else
meanwhile.
"""

import argparse
import sys
import time
from dataclasses import dataclass
from unittest.mock import patch

import numpy as np
import psutil
from distributed import Client, LocalCluster
from sklearn.base import clone
from workloads import noisy

from mltk.distributed import _rows, fit_on_dask
from mltk.svm import SVC

LINK_BYTES_PER_SECOND = 1.25e9  # 10 Gbit/s


@dataclass
class Traffic:
    """Totals over the products that went to the cluster."""

    n_products: int = 0
    seconds: float = 0
    source_bytes: float = 0  # the changed rows and their weights, which every worker gets
    target_bytes: float = 0  # a bit per row out and a float per active row back, shared among them


def fit_and_count(model: SVC, X: np.ndarray, y: np.ndarray) -> Traffic:
    traffic, multiply = Traffic(), _rows.RemoteRows.multiply

    def counted(self, targets, sources, *others):
        start = time.perf_counter()
        if (product := multiply(self, targets, sources, *others)) is not None:
            traffic.n_products += 1
            traffic.seconds += time.perf_counter() - start
            traffic.source_bytes += 8 * len(sources) * (X.shape[1] + product.shape[1])
            traffic.target_bytes += len(X) / 8 + product.nbytes
        return product

    with patch.object(_rows.RemoteRows, "multiply", counted):
        fit_on_dask(model, X, y)
    return traffic


def stolen_seconds() -> float:
    """How long a virtual machine's cores have waited for their host. Only Linux tells."""
    return getattr(psutil.cpu_times(), "steal", 0.0)


def round_trip(client: Client, n_tasks: int) -> float:
    """The median seconds to submit so many empty tasks at once, and gather them."""
    seconds = []
    for _ in range(15):
        time.sleep(0.03)  # as between rounds
        start = time.perf_counter()
        client.gather(client.map(abs, range(n_tasks), pure=False))
        seconds.append(time.perf_counter() - start)
    return float(np.median(seconds))


def estimate(
    client: Client, traffic: Traffic, alone: float, on_driver: float, X: np.ndarray
) -> None:
    """Products shrink with the workers. The driver's part stays, and the messages grow."""
    print("\nEstimate for single-threaded workers, at 10 Gbit/s:")
    print("workers  round trip  bytes per round  speed-up")
    for n_workers in (2, 4, 8, 16, 32, 64):
        latency = round_trip(client, n_workers)
        n_bytes = n_workers * traffic.source_bytes + traffic.target_bytes
        messages = traffic.n_products * latency + (n_bytes + X.nbytes) / LINK_BYTES_PER_SECOND
        speed_up = alone / (on_driver + (alone - on_driver) / n_workers + messages)
        per_round = n_bytes / traffic.n_products / 1e6
        print(f"{n_workers:7}  {1e3 * latency:7.0f} ms  {per_round:12.1f} MB  {speed_up:7.1f}x")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=150_000)
    parser.add_argument("--workers", type=int, default=2)
    args = parser.parse_args()
    X, y, *_ = noisy(args.rows)
    local = SVC(n_threads=1)
    remote = clone(local)

    start = time.perf_counter()
    local.fit(X, y)
    alone = time.perf_counter() - start
    print(f"one thread: {alone:.1f} s, {len(local.support_):,} support vectors", flush=True)

    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=args.workers, **options) as cluster, Client(cluster) as client:
        client.run(lambda: __import__("mltk.distributed") and None)  # the local fit had it too
        start, stolen = time.perf_counter(), stolen_seconds()
        before, own = client.run(time.process_time), time.process_time()
        traffic = fit_and_count(remote, X, y)
        together, own = time.perf_counter() - start, time.process_time() - own
        busiest = max(used - before[each] for each, used in client.run(time.process_time).items())
        print(f"processor time: {own:.1f} s for the driver, {busiest:.1f} s for the busiest worker")
        on_driver = together - traffic.seconds
        print(f"{args.workers} workers: {together:.1f} s, {alone / together:.2f}x")
        print(f"the host withheld {stolen_seconds() - stolen:.1f} s of processor time meanwhile")
        print(f"{traffic.n_products} products sent; {on_driver:.1f} s on the driver")
        difference = abs(
            remote.decision_function(X[:2000]) - local.decision_function(X[:2000])
        ).max()
        print(f"violation {remote.kkt_violation_[0]:.2g}; values differ by {difference:.2g}")
        if traffic.n_products:
            estimate(client, traffic, alone, on_driver, X)
    return int(not (remote.kkt_violation_[0] <= remote.tol and difference <= 5 * remote.tol))


if __name__ == "__main__":
    sys.exit(main())
