"""How both kinds of solver say how far they are, and why they ended without a certificate."""

from typing import NamedTuple, Protocol, Self


class ProgressMeter(Protocol):
    """Follows a fit. Any of the solver's threads may call it."""

    def expect(self, n_problems: int) -> None:
        """Add this many problems to the total."""

    def advance(self, n_problems: float, state: str = "") -> None:
        """Count whole problems, or a share of one, as done. `state` describes an unfinished one."""


class Failure(NamedTuple):
    """Why a fit has no certificate: a whole message, and the part that completes "because"."""

    message: str
    cause: str

    @classmethod
    def among(cls, n_failed: int, n_problems: int, reached: str, cause: str) -> Self:
        """The failure of some of a fit's problems, by what the worst of them reached."""
        where = f" on {n_failed} of {n_problems} sub-problems" if n_problems > 1 else ""
        return cls(f"The solver terminated early{where}, {reached}, because {cause}.", cause)
