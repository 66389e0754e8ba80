"""Messages and progress bars, on standard error."""

import sys
from argparse import Namespace
from collections.abc import Iterable
from typing import Any

from ._parser import STANDARD_STREAM

BAR_DELAY = 0.5  # seconds before a bar appears


def tell(message: str) -> None:
    """Print one line. Control characters, as from a file's name, are escaped."""
    shown = (each if each.isprintable() else repr(each)[1:-1] for each in message)
    print("".join(shown), file=sys.stderr)


def tell_warning(prog: str, message: str) -> None:
    """Print a warning as one line."""
    tell(f"{prog}: warning: {' '.join(message.splitlines())}")


def warn(args: Namespace, message: str) -> None:
    """Warn without the `warnings` module, whose settings belong to the whole process."""
    tell_warning(args.prog, message)


def print_results(args: Namespace, lines: Iterable[str]) -> None:
    """Print results, on standard error if a file has taken standard output."""
    file = sys.stderr if STANDARD_STREAM in args.outputs else sys.stdout
    encoding = file.encoding or "utf-8"  # a table's names may have letters that it lacks
    file.writelines(
        f"{line}\n".encode(encoding, "backslashreplace").decode(encoding) for line in lines
    )
    file.flush()


def shows_progress(args: Namespace) -> bool:
    """Whether standard error is a terminal, and -q is off."""
    return sys.stderr.isatty() and not args.quiet


def progress(args: Namespace, title: str, items: Iterable[Any] | None = None, **style: Any) -> Any:
    """A tqdm bar that appears only on a terminal, and only while the work is long."""
    from ..svm import ProgressBar  # imports scikit-learn, which the help does without

    hidden = not shows_progress(args)
    return ProgressBar(items, desc=title, disable=hidden, delay=BAR_DELAY, leave=False, **style)
