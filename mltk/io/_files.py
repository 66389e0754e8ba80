"""Read text files line by line, and replace them whole or not at all."""

import errno
import io
import math
import os
import re
import secrets
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import IO, TypeAlias

FilePath: TypeAlias = str | os.PathLike[str]
Warn: TypeAlias = Callable[[str], object]  # takes the text of a warning

STANDARD_STREAM = "-"  # as a file's name, standard input or output
LONGEST_LINE = 2**28  # characters; ten million features at full precision
COMPRESSORS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}
DESCRIPTOR_NAMES = ("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/")
FIRST_LINES = {
    "model": r"(mltk_model\s+\d+|svm_type\s+(\w+_sv[cr]|one_class))(\n|$)",
    "range": r"[xy]\n[-+.\de]+\s+[-+.\de]+$",
}


class FormatError(ValueError):
    """A fault in a file. The message has its name and, where known, the line."""

    def __init__(self, path: FilePath, cause: str, line: int | None = None) -> None:
        super().__init__(path, cause, line)

    def __str__(self) -> str:
        path, cause, line = self.args
        return f"{name_of(path)}{f', line {line}' if line else ''}: {cause}."


class Lines:
    """The lines of a file, without blank ones and comments. Each is yielded once."""

    def __init__(self, file: IO[str], path: FilePath) -> None:
        self._file, self.path = file, path
        self.number = 0
        self._is_terminated = True

    def __iter__(self) -> Iterator[str]:
        for line in self.verbatim():
            if text := line.partition("#")[0].strip():
                self._is_terminated = line.endswith("\n")
                yield text

    def verbatim(self) -> Iterator[str]:
        """Every line as it is, blank or not."""
        while line := self._read():
            self.number += 1
            if "\0" in line:
                raise self.error(
                    "this is not UTF-8 or ASCII text. Save it as such or, if it is compressed, "
                    f"end its name in one of {', '.join(COMPRESSORS)}"
                )
            if len(line) > LONGEST_LINE:
                raise self.error(f"the line is longer than {LONGEST_LINE:,} characters")
            yield line

    def warn_if_unterminated(self, warn: Warn) -> None:
        """At the end of a file that a program wrote. A cut within a number leaves no other sign."""
        if not self._is_terminated:
            warn(
                f"{name_of(self.path)} does not end in a newline, so it may have been cut short. "
                f"If it is whole, add one."
            )

    def _read(self) -> str:
        try:
            return self._file.readline(LONGEST_LINE + 1)
        except MemoryError:
            raise
        except Exception as error:  # the decompressors' errors share no narrower base
            raise FormatError(self.path, f"the file cannot be read: {error}") from error

    def error(self, cause: str) -> FormatError:
        """An error about the latest line."""
        return FormatError(self.path, cause, self.number)

    def real(self, word: str, name: str) -> float:
        """A word of the latest line as a finite number."""
        try:
            if math.isfinite(value := float(word)):
                return value
        except ValueError:
            pass
        raise self.error(f"{name} must be a finite number, not {quoted(word)}")

    def integer(self, word: str, name: str, least: int, most: int) -> int:
        """A word of the latest line as an integer within these limits."""
        value = self.real(word, name)
        if not (value.is_integer() and least <= value <= most):
            raise self.error(
                f"{name} must be an integer from {least} to {most}, not {quoted(word)}"
            )
        return int(value)


def name_of(path: FilePath) -> str:
    """What a message calls an input file."""
    return "standard input" if path == STANDARD_STREAM else os.fspath(path)


def plain_suffix(path: FilePath) -> str:
    """The suffix in lower case, before any that means compression."""
    path = Path(os.fspath(path).lower())
    return Path(path.stem).suffix if path.suffix in COMPRESSORS else path.suffix


def quoted(text: str) -> str:
    """The start of a piece of a file, for a message."""
    return repr(text if len(text) <= 40 else text[:37] + "...")


@contextmanager
def open_lines(path: FilePath) -> Iterator[Lines]:
    """Open a text file, which its suffix may say is compressed."""
    with _standard_input() if path == STANDARD_STREAM else _open(path, "rt", "utf-8-sig") as file:
        yield Lines(file, path)


def write_lines(path: FilePath, lines: Iterable[str]) -> None:
    """Replace a text file, compressed if its suffix says so. The lines bring their own breaks."""
    if path == STANDARD_STREAM:
        sys.stdout.writelines(lines)
        return
    with replacing(path) as draft, _open(draft, "at", "utf-8", newline="\n") as file:
        file.writelines(lines)


@contextmanager
def _standard_input() -> Iterator[IO[str]]:
    """`sys.stdin`, decoded like a file whatever the locale, and left open."""
    if not hasattr(sys.stdin, "buffer"):  # a caller of `main` has put text there
        yield sys.stdin or io.StringIO()
        return
    file = io.TextIOWrapper(sys.stdin.buffer, encoding="utf-8-sig", errors="replace")
    try:
        yield file
    finally:
        file.detach()


def _open(path: FilePath, mode: str, encoding: str, newline: str | None = None) -> IO[str]:
    compressor = COMPRESSORS.get(Path(path).suffix.lower())
    opener = import_module(compressor).open if compressor else open
    # A byte that is not UTF-8 is harmless in a comment, and fails as a number anywhere else.
    file: IO[str] = opener(path, mode, encoding=encoding, errors="replace", newline=newline)
    return file


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """An empty file with the same suffix, which takes the place of `path` if the block succeeds."""
    with _named_in_errors(path):
        if _is_stream(path):
            yield Path(path)
            return
        with _draft_of(path) as (draft, target):
            yield draft
            with draft.open("ab") as file:
                os.fsync(file.fileno())
            draft.replace(target)


def check_writable(path: FilePath, kind: str | None) -> None:
    """Raise unless a file of this kind ("model", "range" or None for any other) can go there.

    A model or range file replaces only an empty file or its own kind, and no other replaces it.
    """
    if path == STANDARD_STREAM or _is_stream(path):
        return
    with _named_in_errors(path), _draft_of(path) as (_, target):
        if target.exists() and target.stat().st_size and (found := _kind_of(path)) != kind:
            what = f"not a {kind}" if kind else f"a {found}"
            cause = f"This is {what} file, so it is not replaced. Choose another name, or remove it"
            raise OSError(errno.EEXIST, cause)


def _kind_of(path: FilePath) -> str | None:
    with suppress(FormatError), open_lines(path) as lines:
        start = "\n".join(islice(lines, 2))
        return next((kind for kind, form in FIRST_LINES.items() if re.match(form, start)), None)
    return None


def _is_stream(path: FilePath) -> bool:
    """Whether this is a device, a pipe or an open descriptor, which only takes writing in place."""
    is_special = os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))
    return is_special or os.path.abspath(path).startswith(DESCRIPTOR_NAMES)


@contextmanager
def _draft_of(path: FilePath) -> Iterator[tuple[Path, Path]]:
    target = Path(os.path.realpath(path))  # a link stays a link
    if target.is_dir() or os.fspath(path).endswith(os.sep):
        raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
    if target.exists() and not os.access(target, os.W_OK):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES))
    draft = target.with_name(f".mltk-{secrets.token_hex(8)}{Path(path).suffix}")
    draft.touch(exist_ok=False)
    try:
        if target.exists():
            shutil.copymode(target, draft)
        yield draft, target
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def _named_in_errors(path: FilePath) -> Iterator[None]:
    """Put the caller's name for the file in errors, rather than the draft's or none."""
    try:
        yield
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
