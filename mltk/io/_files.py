"""Read text files line by line, and replace them whole or not at all."""

import errno
import io
import lzma
import math
import os
import re
import secrets
import shutil
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import IO, Any, TypeAlias

FilePath: TypeAlias = str | os.PathLike[str]
Warn: TypeAlias = Callable[[str], object]  # takes the text of a warning

STANDARD_STREAM = "-"  # as a file's name, standard input or output
LONGEST_LINE = 2**28  # characters; ten million features at full precision
COMPRESSORS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}
DESCRIPTOR_NAMES = ("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/")
READING_ERRORS = OSError, EOFError, lzma.LZMAError, zlib.error
BINARY_TABLES = {".xlsx": "excel", ".xlsm": "excel", ".parquet": "parquet"}  # with their extras
LIBSVM_ROW = re.compile(r"[-+.\deE]+$|([-+.\deE]+\s+)?(\d+|qid):")
OTHER_FORMATS = {  # by a line near the start
    r"@relation\s": "this is an ARFF file. Save it as CSV, for instance with Weka's CSVSaver",
    r"solver_type \w+$": "this is a LIBLINEAR model. Train on its data with 'mltk train -t 0'",
    r"svm-\w+ version v": "this is an SVMlight model. Train on its data with 'mltk train'",
}
ONNX_START = b"\x08"  # the tag of its first field, which no text starts with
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
        self._has_begun, self._is_terminated = False, True

    def __iter__(self) -> Iterator[str]:
        for line in self.verbatim():
            if text := line.partition("#")[0].strip():
                if not self._has_begun:
                    self._refuse_other_formats(text)
                self._has_begun = True
                self._is_terminated = line.endswith("\n")
                yield text

    def _refuse_other_formats(self, text: str) -> None:
        """The comments of ARFF start with %. They are an error here, so more lines may be read."""
        later = (line.strip() for line in iter(self._read, ""))
        after_comments = (line for line in later if line[:1] not in "%")
        refuse_other_formats(self.path, next(after_comments, "") if text[0] == "%" else text)

    def verbatim(self) -> Iterator[str]:
        """Every line as it is, blank or not."""
        while line := self._read():
            self.number += 1
            if "\0" in line:
                raise self.error(
                    "this is not UTF-8 or ASCII text. Save it as UTF-8 or, if it is compressed, "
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
        except READING_ERRORS as error:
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


def is_table(path: FilePath) -> bool:
    """Whether the name is a table's, and the file does not start with a row of LIBSVM's."""
    if plain_suffix(path) not in (".csv", ".tsv"):
        return plain_suffix(path) in BINARY_TABLES
    if not os.path.isfile(path):  # a pipe can be read only once
        return os.path.exists(path)
    with open_lines(path) as lines:
        return not LIBSVM_ROW.match(next(iter(lines), "0"))


def refuse_other_formats(path: FilePath, line: str) -> None:
    """Raise if this line shows the file to be another program's."""
    for start, cause in OTHER_FORMATS.items():
        if re.match(start, line, re.IGNORECASE):
            raise FormatError(path, cause)


def open_text(path: FilePath, errors: str) -> AbstractContextManager[IO[str]]:
    """Open a text file, which its suffix may say is compressed."""
    if path == STANDARD_STREAM:
        return _standard_input(errors)
    return _open(path, "rt", encoding="utf-8-sig", errors=errors)


@contextmanager
def open_lines(path: FilePath) -> Iterator[Lines]:
    """Open one of LIBSVM's files, where a byte that is not UTF-8 is harmless in a comment."""
    with open_text(path, "replace") as file:
        yield Lines(file, path)


def write_lines(path: FilePath, lines: Iterable[str]) -> None:
    """Replace a text file, compressed if its suffix says so. The lines bring their own breaks."""
    if path == STANDARD_STREAM:
        sys.stdout.writelines(lines)
        return
    with replacing(path) as draft, _open(draft, "at", encoding="utf-8", newline="\n") as file:
        file.writelines(lines)


@contextmanager
def _standard_input(errors: str) -> Iterator[IO[str]]:
    """`sys.stdin`, decoded like a file whatever the locale, and left open."""
    if not hasattr(sys.stdin, "buffer"):  # a caller of `main` has put text there
        yield sys.stdin or io.StringIO()
        return
    file = io.TextIOWrapper(sys.stdin.buffer, encoding="utf-8-sig", errors=errors)
    try:
        yield file
    finally:
        file.detach()


def _open(path: FilePath, mode: str, **text_form: str) -> IO[str]:
    compressor = COMPRESSORS.get(Path(path).suffix.lower())
    opener: Any = import_module(compressor).open if compressor else open
    file: IO[str] = opener(path, mode, **text_form)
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
    """Raise unless a file of this kind can go there. A file replaces only its own kind, if any.

    The kinds are "model", "range", "graph", and None for every other.
    """
    if path == STANDARD_STREAM or _is_stream(path):
        return
    with _named_in_errors(path), _draft_of(path) as (_, target):
        if target.exists() and target.stat().st_size and (found := _kind_of(path)) != kind:
            what = f"not a {kind}" if kind else f"a {found}"
            cause = f"This is {what} file, so it is not replaced. Choose another name, or remove it"
            raise OSError(errno.EEXIST, cause)


def _kind_of(path: FilePath) -> str | None:
    with open(path, "rb") as file:
        if file.read(1) == ONNX_START:
            return "graph"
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
