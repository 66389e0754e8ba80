"""Choose a command, run it, and turn whatever stops it into one line and an exit status.

A command's module is imported only once its arguments are good, so help and mistakes are instant.
"""

import os
import signal
import sys
import warnings
from collections.abc import Sequence
from contextlib import nullcontext
from importlib import import_module

from .. import __version__
from ._commands import COMMANDS, overview
from ._console import tell, tell_warning
from ._parser import UsageError
from ._usage import check_usage

FAILED, MISUSED = 1, 2
INTERRUPTED, PIPE_CLOSED = 128 + signal.SIGINT, 141  # as if killed by SIGINT and SIGPIPE


def main(argv: Sequence[str] | None = None) -> int:
    """Run the `mltk` command.

    Parameters
    ----------
    argv : sequence of str, optional
        The words after `mltk`. The default is those of this process, which the command then
        treats as its own: it sets how warnings look, and what Ctrl-C does during `compare`.

    Returns
    -------
    status : int
        The exit status: 0 for success.
    """
    words = list(sys.argv[1:] if argv is None else argv)
    name = f"mltk {words[0]}" if words and words[0] in COMMANDS else "mltk"
    try:
        with warnings.catch_warnings() if argv is None else nullcontext():
            if argv is None:
                warnings.showwarning = lambda message, *_, **__: tell_warning(name, str(message))
            status = _dispatch(words, owns_process=argv is None)
        sys.stdout.flush()
        return status
    except UsageError as error:
        tell(f"{name}: {error}. See '{name} --help'.")
        return MISUSED
    except BrokenPipeError:
        _drop_unwritten_output(argv)
        return PIPE_CLOSED
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        tell(f"{name}: {where}{error.strerror or error}.")
        _drop_unwritten_output(argv)
    except (ValueError, ImportError) as error:
        tell(" ".join([f"{name}: {error}", *getattr(error, "__notes__", ())]))
    except MemoryError:
        tell(f"{name}: there is not enough memory.")
    except KeyboardInterrupt:
        tell(f"{name}: interrupted.")
        return INTERRUPTED
    return FAILED


def _dispatch(words: list[str], owns_process: bool) -> int:
    if not words:
        raise UsageError(f"choose a command: {', '.join(COMMANDS)}")
    command, *rest = words
    if command in ("-h", "--help", "--version"):
        print(f"mltk {__version__}" if command == "--version" else overview())
        return 0
    if command not in COMMANDS:
        raise UsageError(f"{command!r} is not one of the commands: {', '.join(COMMANDS)}")
    parser = COMMANDS[command]()
    try:
        args = parser.parse_words(rest)
    except SystemExit:  # after the help
        return 0
    check_usage(command, args)
    args.owns_process = owns_process
    for path, kind in args.outputs.items():  # before the work, rather than after it
        import_module("..io", __package__).check_writable(path, kind)
    return import_module(f"._{command}", __package__).run(args) or 0


def _drop_unwritten_output(argv: Sequence[str] | None) -> None:
    """If standard output is what failed, keep Python from trying it again at exit."""
    try:
        sys.stdout.flush()
    except OSError:
        if argv is None:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
