"""Messages and progress bars, on standard error."""

import sys
from argparse import Namespace
from collections.abc import Iterable
from typing import Any

BAR_DELAY = 0.5  # seconds before a bar appears


def tell(message: str) -> None:
    """Print one line. Control characters, as from a file's name, are escaped."""
    shown = (each if each.isprintable() else repr(each)[1:-1] for each in message)
    print("".join(shown), file=sys.stderr)


def shows_progress(args: Namespace) -> bool:
    """Whether standard error is a terminal, and -q is off."""
    return sys.stderr.isatty() and not args.quiet


def progress(args: Namespace, title: str, items: Iterable[Any] | None = None, **style: Any) -> Any:
    """A tqdm bar that appears only on a terminal, and only while the work is long."""
    from tqdm import tqdm

    hidden = not shows_progress(args)
    return tqdm(items, desc=title, disable=hidden, delay=BAR_DELAY, leave=False, **style)
