"""Where a fit's time goes. Only reports read these clocks, so they never change a result."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

# `decomposition.pxd` numbers these in the same order.
SOLVER_PHASES = "select", "blocks", "steps", "update", "reconstruct", "certify", "interior"


@dataclass
class Timings:
    """The seconds of each phase, summed over the problems, and the `serial` ones among them.

    Serial seconds are those in which only one thread can work.
    """

    seconds: dict[str, float] = field(default_factory=dict)
    serial: float = 0.0

    def add_concurrent(self, others: Sequence["Timings"]) -> None:
        """Count work that followed, side by side. Only its longest serial time counts."""
        for other in others:
            for name, seconds in other.seconds.items():
                self.seconds[name] = self.seconds.get(name, 0) + seconds
        self.serial += max((other.serial for other in others), default=0)

    @contextmanager
    def serial_phase(self, name: str) -> Iterator[None]:
        """Time a `with` block."""
        start = time.perf_counter()
        yield
        elapsed = time.perf_counter() - start
        self.add_concurrent([Timings({name: elapsed}, elapsed)])

    def __str__(self) -> str:
        total = sum(self.seconds.values())
        rows = [*self.seconds.items(), ("serial", self.serial)]
        return "\n".join(f"{name:12}{each:9.4f} s {each / total:6.1%}" for name, each in rows)
