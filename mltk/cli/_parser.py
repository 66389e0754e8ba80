"""An argument parser that takes LIBSVM's spellings, and the kinds of value that flags have."""

import argparse
import math
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn

NEGATIVE_NUMBERS = re.compile(r"-\.?\d[\d.,eE+-]*")
JOINED_WEIGHT = re.compile(r"-w([-+]?\d\S*)")
BALANCED, WEIGHT = "balanced", re.compile(r"[-+]?\.?\d[\d.eE+-]*")
MOST_GRID_STEPS = 1000
LARGEST_EXPONENT = 1000
STANDARD_STREAM = "-"
PYTHON_ONLY_KERNELS = ("laplacian", "chi2", "tanimoto")

Condition = Callable[[argparse.Namespace], bool]


class UsageError(Exception):
    """A mistake on the command line."""


class _Store(argparse.Action):
    """Stores a value, and notes in `given` that it is not the default."""

    def __call__(self, parser: Any, args: Any, value: Any, flag: Any = None) -> None:
        setattr(args, self.dest, value)
        args.given = args.given | {self.dest}


class Parser(argparse.ArgumentParser):
    """The parser of one command. `-h` is left free, since to LIBSVM it means shrinking."""

    def __init__(self, command: str, files: str, description: str, example: str) -> None:
        super().__init__(
            prog=f"mltk {command}",
            usage=f"%(prog)s [options] {files}",
            description=description,
            epilog=f"example:\n  {example}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
            add_help=False,
            allow_abbrev=False,
        )
        self.refused: dict[str, str] = {}  # LIBSVM's flags that have no use here, and why
        self.set_defaults(prog=self.prog, given=frozenset())
        self.register("action", None, _Store)
        self._conditional: list[tuple[argparse.Action, Any, Condition]] = []

    def check_only_if(self, action: argparse.Action, condition: Condition) -> None:
        """Let a flag have any number where the other flags leave it unused, as svm-train does."""
        self._conditional.append((action, action.type, condition))
        action.type = str

    def parse_words(self, words: Sequence[str]) -> argparse.Namespace:
        """Parse options and files, in any order."""
        spelled = []
        for word in _with_balanced_weights(words):
            if word in self.refused:
                self.error(f"there is no {word}: {self.refused[word]}")
            if joined := JOINED_WEIGHT.fullmatch(word):
                spelled.append("-w")
                word = joined[1]
            # The space keeps argparse from taking -1e-3 or -5,15,2 for an option.
            spelled.append(f" {word}" if NEGATIVE_NUMBERS.fullmatch(word) else word)
        args, unknown = self.parse_known_intermixed_args(spelled)
        if unknown:
            fault = "is not an option" if unknown[0].startswith("-") else "is one argument too many"
            self.error(f"{unknown[0].strip()!r} {fault}")
        for action, convert, is_used in self._conditional:
            word = getattr(args, action.dest)
            try:
                if not is_used(args):
                    any_number(word)
                setattr(args, action.dest, convert(word if is_used(args) else action.default))
            except argparse.ArgumentTypeError as error:
                self.error(str(argparse.ArgumentError(action, str(error))))
        return args

    def error(self, message: str) -> NoReturn:
        raise UsageError(message)


def _with_balanced_weights(words: Sequence[str]) -> Iterator[str]:
    """The words, with `-w balanced` as the two values that -w takes. A number makes it a label."""
    for before, word, after in zip(["", *words], words, [*words[1:], ""], strict=False):
        if word in (f"-w{BALANCED}", f"--weight={BALANCED}"):
            yield from ("-w", BALANCED, BALANCED)
        elif word == BALANCED and before in ("-w", "--weight") and not WEIGHT.fullmatch(after):
            yield from (BALANCED, BALANCED)
        else:
            yield word


def _refuse(wording: str, word: str) -> NoReturn:
    raise argparse.ArgumentTypeError(f"must be {wording}, not {word.strip()!r}")


def number(wording: str, allows: Callable[[float], bool]) -> Callable[[str], float]:
    """The type of a number with this property, which NaN must not have."""

    def convert(word: str) -> float:
        try:
            value = float(word)
        except ValueError:
            value = math.nan
        return value if allows(value) else _refuse(wording, word)

    return convert


def integer(least: int, most: int = 2**31 - 1) -> Callable[[str], int]:
    """The type of an integer within these limits."""
    wording = f"an integer from {least} to {most}"
    convert = number(wording, lambda value: value.is_integer() and least <= value <= most)
    return lambda word: int(convert(word))


def numbered(*names: str) -> Callable[[str], str]:
    """The type of one of these names, which LIBSVM's number for it also selects."""
    by_word = {word: name for place, name in enumerate(names) for word in (str(place), name)}
    wording = f"0 to {len(names) - 1}, or one of {', '.join(names)}"

    def convert(word: str) -> str:
        if word in PYTHON_ONLY_KERNELS and "rbf" in names:
            raise argparse.ArgumentTypeError(
                f"LIBSVM's files cannot hold the kernel {word!r}, so it is only in mltk.svm"
            )
        return by_word.get(word) or _refuse(wording, word)

    return convert


def switch(word: str) -> bool:
    """The type of 0 or 1."""
    return word == "1" if word in ("0", "1") else _refuse("0 or 1", word)


def path(word: str) -> str:
    """The type of a file's name."""
    return word or _refuse("a file's name", word)


def path_or_null(word: str) -> str | None:
    """The type of a file's name, or of grid.py's word for none."""
    return None if word == "null" else path(word)


def exponents(word: str) -> list[float] | None:
    """The type of grid.py's `begin,end,step`, with the end included, or `null`."""
    if word == "null":
        return None
    try:
        begin, end, step = map(float, word.split(","))
    except ValueError:
        _refuse("begin,end,step or null", word)
    if not (abs(begin) <= LARGEST_EXPONENT and abs(end) <= LARGEST_EXPONENT):
        _refuse(f"exponents from -{LARGEST_EXPONENT} to {LARGEST_EXPONENT}", word)
    if not (sys.float_info.min < abs(step) < math.inf and (end - begin) / step >= 0):
        _refuse("begin,end,step with a step that leads from begin to end", word)
    n_steps = (end - begin) / step + 1e-9  # 0.1 goes into 0.3 three times
    if n_steps > MOST_GRID_STEPS:
        _refuse(f"a range of at most {MOST_GRID_STEPS} steps", word)
    return [begin + place * step for place in range(int(n_steps) + 1)]


any_number = number("a number", lambda value: not math.isnan(value))
finite = number("a finite number", math.isfinite)
positive = number("a number above 0", lambda value: 0 < value < math.inf)
positive_or_infinite = number("a number above 0", lambda value: value > 0)
not_negative = number("a number of 0 or more", lambda value: 0 <= value < math.inf)
share = number("a number above 0, up to 1", lambda value: 0 < value <= 1)
