"""Every command's flags and help. Nothing here imports NumPy."""

from argparse import BooleanOptionalAction, Namespace
from functools import partial
from typing import Any

from . import _parser as kind
from ._parser import Parser

# Each with the types or kernels that use it.
MODEL_PARAMETERS = (
    ("-d --degree N", kind.integer(0), "3", "the degree", ("polynomial",)),
    (
        "-g --gamma X",
        kind.not_negative,
        "0",
        "gamma, with 0 for 1 / the largest index or the columns in use",
        ("polynomial", "rbf", "sigmoid"),
    ),
    ("-r --coef0 X", kind.finite, "0", "the offset", ("polynomial", "sigmoid")),
    ("-c --cost X", kind.positive_or_infinite, "1", "C", ("c_svc", "epsilon_svr", "nu_svr")),
    ("-n --nu X", kind.share, "0.5", "nu", ("nu_svc", "one_class", "nu_svr")),
    (
        "-p --epsilon X",
        kind.not_negative,
        "0.1",
        "the error that is free (for a scaled table, the default is in deviations)",
        ("epsilon_svr",),
    ),
)


def train() -> Parser:
    """Train a model, or cross-validate, as svm-train does."""
    parser = Parser(
        "train",
        "DATA [MODEL]",
        "Train on a data file or a table and write a model file, as svm-train does.",
        "mltk train -c 2 -g 0.5 -w-1 3 train.txt train.model",
    )
    _file(parser, "DATA", "the training rows")
    _file(parser, "MODEL", "where to write (default: DATA's base name plus .model)", nargs="?")
    _model_flags(parser)
    _probability_flag(parser, "also fit what 'predict -b 1' needs")
    _option(parser, "-v --folds N", kind.integer(2), None, "cross-validate, and write no model")
    _seed_flag(parser)
    return _finished(parser, "print no training log and no progress")


def predict() -> Parser:
    """Predict with a model, as svm-predict does."""
    parser = Parser(
        "predict",
        "DATA MODEL OUTPUT",
        "Write a prediction for each row and print the score, as svm-predict does.",
        "mltk predict test.txt train.model predictions.txt",
    )
    _file(parser, "DATA", "the rows to predict, with or without labels; - is standard input")
    _file(parser, "MODEL", "a model file")
    _file(parser, "OUTPUT", "where to write the predictions; - is standard output")
    _option(parser, "--label COLUMN", str, None, "a table's true labels (default: as in training)")
    meaning = "copy a table's column to the output; repeatable"
    _option(parser, "--keep COLUMN", str, [], meaning, action="append")
    _header_flag(parser)
    _probability_flag(parser, "also write probabilities")
    _threads_flag(parser)
    return _finished(parser, "print no score and no progress", "-h")


def scale() -> Parser:
    """Scale features to a range, as svm-scale does."""
    parser = Parser(
        "scale",
        "DATA",
        "Map each feature onto an interval and print the rows, as svm-scale does.",
        "mltk scale -s range train.txt > train.scaled\n"
        "  mltk scale -r range test.txt > test.scaled",
    )
    _file(parser, "DATA", "the rows to scale")
    _option(parser, "-l --lower LOW", kind.finite, "-1", "the features' lower limit")
    _option(parser, "-u --upper HIGH", kind.finite, "1", "the features' upper limit")
    _option(parser, "-y --target LOW HIGH", kind.finite, None, "scale the targets too")
    ranges = parser.add_mutually_exclusive_group()
    _option(ranges, "-s --save FILE", kind.path, None, "write the ranges to a file")
    _option(ranges, "-r --restore FILE", kind.path, None, "use a file's ranges and limits")
    return _finished(parser, "show no progress", "-h")


def grid() -> Parser:
    """Search for the best C and gamma, as grid.py does."""
    parser = Parser(
        "grid",
        "DATA",
        "Cross-validate a grid of C and gamma, as LIBSVM's grid.py does, and print the best C,\n"
        "gamma and score: the accuracy in percent or, for regression, the mean squared error.",
        "mltk grid -log2c -1,7,2 -png grid.png --model best.model train.scaled",
    )
    _file(parser, "DATA", "the training rows")
    for flags, default, name in (("log2c", "-5,15,2", "C"), ("log2g", "3,-15,-2", "gamma")):
        meaning = f"{name}'s powers of two as begin,end,step; null keeps -{flags[-1]}"
        _option(parser, f"-{flags} --{flags} RANGE", kind.exponents, default, meaning)
    _option(parser, "-v --folds N", kind.integer(2), "5", "the number of folds")
    meaning = "try only promising points, on growing samples; the default ranges follow the data"
    parser.add_argument("--adaptive", action="store_true", help=meaning)
    _option(parser, "--scoring NAME", str, None, "a scorer of scikit-learn's, such as roc_auc")
    _option(parser, "-out --scores FILE", kind.path_or_null, None, "write every point's score")
    _option(parser, "-png --plot FILE", kind.path_or_null, None, "draw the heat map")
    _option(parser, "--model FILE", kind.path, None, "write the model refitted at the best point")
    _model_flags(parser)
    _probability_flag(parser, "predict the most probable class, and refit with probabilities")
    _seed_flag(parser)
    parser.refused = {
        "-svmtrain": "mltk trains by itself",
        "-gnuplot": "-png draws the heat map with matplotlib",
        "-resume": "each search starts afresh",
    }
    return _finished(parser, "show no progress")


def compare() -> Parser:
    """Check mltk's answer against LIBSVM's."""
    parser = Parser(
        "compare",
        "DATA [TEST]",
        "Train with mltk and with LIBSVM, and say whether they agree.\n"
        "The exit status is 3 if they do not.",
        "mltk compare -c 2 -g 0.5 train.txt test.txt",
    )
    _file(parser, "DATA", "the training rows")
    _file(parser, "TEST", "the rows on which to compare predictions (default: DATA)", nargs="?")
    _model_flags(parser)
    return _finished(parser, "show no progress")


def compress() -> Parser:
    """Write a model with far fewer vectors."""
    parser = Parser(
        "compress",
        "DATA MODEL OUTPUT",
        "Write a model with far fewer vectors, which answers nearly as an RBF model does.",
        "mltk compress train.txt train.model small.model",
    )
    _file(parser, "DATA", "rows like those to be predicted, with or without labels")
    _file(parser, "MODEL", "a model file")
    _file(parser, "OUTPUT", "where to write the small model")
    size = parser.add_mutually_exclusive_group()
    _option(size, "--vectors N", kind.integer(1), None, "the most vectors to keep")
    meaning = "the share of labels, or of a regression's variance, that may change"
    _option(size, "--max-change X", kind.not_negative, "0.01", meaning)
    _header_flag(parser)
    _option(parser, "--seed N", kind.integer(0), "0", "draws the rows and the first vectors")
    _threads_flag(parser)
    parser.set_defaults(label=None)
    return _finished(parser, "print no summary and no progress", "-h")


def export() -> Parser:
    """Write a model as an ONNX graph."""
    parser = Parser(
        "export",
        "MODEL OUTPUT",
        "Write a model, with its imputing, categories and scaling, as a checked ONNX graph.",
        "mltk export iris.model iris.onnx",
    )
    _file(parser, "MODEL", "a model file")
    _file(parser, "OUTPUT", "where to write the graph")
    return _finished(parser, "do not list the graph's inputs and outputs", "-h")


COMMANDS = {
    each.__name__: each for each in (train, predict, scale, grid, compare, compress, export)
}
SUMMARIES = {
    "train": "train a model or cross-validate, as svm-train does",
    "predict": "predict with a model, as svm-predict does",
    "scale": "scale features to an interval, as svm-scale does",
    "grid": "search for the best C and gamma, as grid.py does",
    "compare": "check mltk's answer against LIBSVM's",
    "compress": "make a model with far fewer vectors",
    "export": "write a model as an ONNX graph",
}


def overview() -> str:
    """The help of `mltk` itself."""
    return "\n".join(
        [
            "usage: mltk COMMAND [options] FILES\n",
            "Support vector machines on LIBSVM's files and on CSV tables, with LIBSVM's flags.\n",
            "commands:",
            *(f"  {name:11}{summary}" for name, summary in SUMMARIES.items()),
            "\noptions:",
            "  --help     show this help; after a command, show that command's",
            "  --version  show the version",
            "\nexample:",
            "  mltk train -c 2 train.txt train.model",
            "  mltk predict test.txt train.model predictions.txt",
            "  mltk grid --adaptive --label species --model iris.model iris.csv",
            "  mltk predict new.csv iris.model predictions.csv",
        ]
    )


def _model_flags(parser: Parser) -> None:
    for flags, names, default in (
        ("-s --type TYPE", ("c_svc", "nu_svc", "one_class", "epsilon_svr", "nu_svr"), "0"),
        ("-t --kernel KERNEL", ("linear", "polynomial", "rbf", "sigmoid", "precomputed"), "2"),
    ):
        choices = ", ".join(f"{place} or {name}" for place, name in enumerate(names))
        _option(parser, flags, kind.numbered(*names), default, choices)
    for usage, convert, default, meaning, users in MODEL_PARAMETERS:
        action = _option(parser, usage, convert, default, f"{meaning}, of {', '.join(users)}")
        parser.check_only_if(action, partial(_is_one_of, users))
    meaning = "multiply a class's C in c_svc; also -wLABEL X, or -w balanced; repeatable"
    _option(parser, "-w --weight LABEL X", str.strip, [], meaning, action="append")
    _option(parser, "-m --cache-size MB", kind.positive, "100", "the memory for kernel values")
    _option(parser, "-e --tolerance X", kind.positive, "0.001", "the KKT violation to stop at")
    _option(parser, "-h --shrinking 0|1", kind.switch, "1", "set settled rows aside while solving")
    _threads_flag(parser)
    _option(parser, "--label COLUMN", str, None, "DATA is a table, with the labels here")
    _option(parser, "--ignore COLUMN", str, [], "leave out a column; repeatable", action="append")
    _header_flag(parser)
    meaning = "scale as part of training, within each fold (default: only a table)"
    parser.add_argument("--scale", action=BooleanOptionalAction, help=meaning)


def _is_one_of(users: tuple[str, ...], args: Namespace) -> bool:
    may_be_regression = args.label and "type" not in args.given  # the labels will decide
    return (
        args.type in users or args.kernel in users or (may_be_regression and "epsilon_svr" in users)
    )


def _header_flag(parser: Parser) -> None:
    meaning = "the table has no header, so its columns go by position, from 1"
    parser.add_argument("--no-header", action="store_true", help=meaning)


def _probability_flag(parser: Parser, meaning: str) -> None:
    _option(parser, "-b --probability 0|1", kind.switch, "0", meaning)


def _seed_flag(parser: Parser) -> None:
    _option(parser, "--seed N", kind.integer(0), "0", "decides which rows share a fold")


def _threads_flag(parser: Parser) -> None:
    _option(parser, "--threads N", kind.integer(1, 4096), None, "(default: all cores)")


def _finished(parser: Parser, quiet_meaning: str, *help_flags: str) -> Parser:
    parser.add_argument("-q", "--quiet", action="store_true", help=quiet_meaning)
    parser.add_argument(*help_flags, "--help", action="help", help="show this help")
    return parser


def _file(parser: Parser, name: str, meaning: str, **more: Any) -> None:
    parser.add_argument(name.lower(), metavar=name, type=kind.path, help=meaning, **more)


def _option(parser: Any, usage: str, convert: Any, default: Any, meaning: str, **more: Any) -> Any:
    """Add the option that `usage` spells: its flags, then a name for each value."""
    flags = [word for word in usage.split() if word.startswith("-")]
    values = usage.split()[len(flags) :]
    if len(values) > 1:
        more |= {"nargs": len(values), "metavar": tuple(values)}
    meaning += f" (default: {default})" if default else ""
    return parser.add_argument(
        *flags, type=convert, default=default, help=meaning, **{"metavar": values[0], **more}
    )
