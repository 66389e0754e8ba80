"""Where a fit's time goes. Only reports read these clocks, so they never change a result."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

# `decomposition.pxd` numbers these in the same order.
SOLVER_PHASES = "select", "blocks", "steps", "update", "reconstruct", "certify", "interior"


class Timings:
    """The seconds of each phase, summed over the problems, and the `serial` ones among them.

    Serial seconds are those in which only one thread can work. Problems run side by side, so only
    the longest serial time among them counts.
    """

    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}
        self.serial = 0.0

    def add(self, seconds: Mapping[str, float], serial: float, *, is_concurrent: bool) -> None:
        """Count work that ran beside the work so far, or else after it."""
        for name, each in seconds.items():
            self.seconds[name] = self.seconds.get(name, 0) + each
        self.serial = max(self.serial, serial) if is_concurrent else self.serial + serial

    @contextmanager
    def serial_phase(self, name: str) -> Iterator[None]:
        """Time a `with` block."""
        start = time.perf_counter()
        yield
        elapsed = time.perf_counter() - start
        self.add({name: elapsed}, elapsed, is_concurrent=False)

    def __str__(self) -> str:
        total = sum(self.seconds.values())
        rows = [*self.seconds.items(), ("serial", self.serial)]
        return "\n".join(f"{name:12}{each:9.4f} s {each / total:6.1%}" for name, each in rows)
