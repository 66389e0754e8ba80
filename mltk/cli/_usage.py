"""Mistakes that only show in several arguments together. Nothing here imports NumPy."""

import math
import os
from argparse import Namespace
from pathlib import Path

from ._parser import STANDARD_STREAM, UsageError

PICTURE_FORMATS = ("png", "pdf", "svg")


def check_usage(command: str, args: Namespace) -> None:
    """Refuse arguments that contradict each other, and list the files in `args.outputs`."""
    inputs, outputs = [args.data], []
    if command == "train":
        if args.data == STANDARD_STREAM and not (args.model or args.folds):
            raise UsageError("give MODEL, since standard input has no name to derive it from")
        args.model = None if args.folds else args.model or f"{Path(args.data).name}.model"
        outputs = [args.model]
    elif command == "predict":
        inputs, outputs = [args.data, args.model], [args.output]
    elif command == "scale":
        _check_limits(args)
        inputs, outputs = [args.data, args.restore], [args.save]
    elif command == "grid":
        _check_grid(args)
        outputs = [args.scores, args.plot, args.model]
    else:
        inputs.append(args.test)
    if "kernel" in args:
        _check_model(args)
    args.outputs = list(filter(None, outputs))
    _check_distinct(list(filter(None, inputs)), args.outputs)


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
    for label, word in weights:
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
    taken = {os.path.realpath(path) for path in inputs if path != STANDARD_STREAM}
    for path in (path for path in outputs if path != STANDARD_STREAM):
        real = os.path.realpath(path)
        if real in taken and (os.path.isfile(real) or not os.path.exists(real)):
            raise UsageError(f"{path} is named twice, and would be overwritten")
        taken.add(real)
