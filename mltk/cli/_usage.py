"""Mistakes that only show in several arguments together. Nothing here imports NumPy."""

import math
import os
import stat
import sys
from argparse import Namespace
from pathlib import Path
from typing import TextIO

from ._parser import BALANCED, STANDARD_STREAM, UsageError

PICTURE_FORMATS = ("png", "pdf", "svg")


def check_usage(command: str, args: Namespace) -> None:
    """Refuse arguments that contradict each other, and list the files to write.

    `args.outputs` gives each of those its kind: "model", "range", "graph", or None for any other.
    """
    inputs, outputs = [getattr(args, "data", None)], list[tuple[str | None, str | None]]()
    if command == "train":
        if args.data == STANDARD_STREAM and not (args.model or args.folds):
            raise UsageError("give MODEL, since standard input has no name to derive it from")
        args.model = None if args.folds else args.model or f"{Path(args.data).name}.model"
        outputs = [(args.model, "model")]
    elif command == "predict":
        inputs, outputs = [args.data, args.model], [(args.output, None)]
        if Path(args.output).suffix.lower() in (".xlsx", ".parquet"):
            raise UsageError("predictions are written as text, so end OUTPUT in .csv or .tsv")
    elif command == "compress":
        inputs, outputs = [args.data, args.model], [(args.output, "model")]
    elif command == "export":
        if STANDARD_STREAM in (args.model, args.output):
            raise UsageError("MODEL and OUTPUT must be files")
        inputs, outputs = [args.model], [(args.output, "graph")]
    elif command == "scale":
        _check_limits(args)
        inputs, outputs = [args.data, args.restore], [(args.save, "range")]
    elif command == "grid":
        _check_grid(args)
        outputs = [(args.scores, None), (args.plot, None), (args.model, "model")]
    else:
        inputs.append(args.test)
    if "kernel" in args:
        _check_model(args)
    _check_distinct(list(filter(None, inputs)), [path for path, _ in outputs if path])
    args.outputs = {path: kind for path, kind in outputs if path}


def picture_format(path: str) -> str:
    """The format that the heat map's name asks for."""
    return Path(path).suffix[1:].lower() or "png"


def _check_limits(args: Namespace) -> None:
    if not args.lower < args.upper:
        raise UsageError(f"-l {args.lower:g} must be below -u {args.upper:g}")
    if args.target and not args.target[0] < args.target[1]:
        raise UsageError("the first limit of -y must be below the second")
    if args.save == STANDARD_STREAM:
        raise UsageError("-s needs a file, since the rows go to standard output")


def _check_grid(args: Namespace) -> None:
    if not (args.log2c or args.log2g):
        raise UsageError("-log2c and -log2g cannot both be null")
    if args.plot == STANDARD_STREAM or picture_format(args.plot or "") not in PICTURE_FORMATS:
        suffixes = ", .".join(PICTURE_FORMATS)
        raise UsageError(f"the name of the heat map must end in one of .{suffixes}")


def _check_model(args: Namespace) -> None:
    if args.kernel == "precomputed" and (args.scale or args.label or args.ignore):
        raise UsageError(
            "a precomputed kernel takes LIBSVM's format as it is: no table, no --scale"
        )
    weights, args.weight = args.weight, []
    args.balanced = [BALANCED, BALANCED] in weights
    for label, word in (each for each in weights if each != [BALANCED, BALANCED]):
        try:
            weight = float(word)
        except ValueError:
            weight = math.nan
        if not (math.isfinite(weight) and (weight >= 0 or args.type != "c_svc")):
            raise UsageError(
                f"the weight of class {label} must be a number of 0 or more, not {word!r}"
            )
        args.weight.append((label, weight))


def _check_distinct(inputs: list[str], outputs: list[str]) -> None:
    for paths, stream in ((inputs, "input"), (outputs, "output")):
        if paths.count(STANDARD_STREAM) > 1:
            raise UsageError(f"only one file can be '-', standard {stream}")
    taken = [_identity(path, sys.stdin) for path in inputs]
    if (printed := _identity(STANDARD_STREAM, sys.stdout)) and printed in taken:
        raise UsageError(f"standard output goes to the input {inputs[taken.index(printed)]}")
    for path in outputs:
        if (identity := _identity(path, sys.stdout)) and identity in taken:
            raise UsageError(f"{path} is named twice, and would be overwritten")
        taken.append(identity)


def _identity(path: str, stream: TextIO | None) -> object:
    """What all names and links of a regular file share. Pipes and devices have None."""
    try:
        status = os.stat(stream.fileno() if path == STANDARD_STREAM and stream else path)
    except OSError:  # the file does not exist yet, or the stream is in memory
        return None if path == STANDARD_STREAM else os.path.realpath(path)
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None
