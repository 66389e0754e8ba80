"""Run the command as a shell would, but in this process."""

import io
import shlex
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

from mltk.cli import main


class Result(NamedTuple):
    status: int
    out: str
    err: str


class Terminal(io.StringIO):
    def isatty(self):
        return True


def attempt(line, stderr_type=io.StringIO):
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(stderr_type()) as err:
        return Result(main(shlex.split(line)), out.getvalue(), err.getvalue())


def run(line):
    """The output of a command that must succeed without a message."""
    status, out, err = attempt(line)
    assert (status, err) == (0, "")
    return out
