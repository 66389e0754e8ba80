"""Time `mltk train` beside `svm-train`, each as a whole process with the default settings.

The time covers starting up, reading the data, training and writing the model. With a test file,
`svm-predict` then judges both models. Run nothing else meanwhile.
"""

import argparse
import gzip
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from contestants import fastest


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the training file, such as a9a or a9a.gz")
    parser.add_argument("test", type=Path, nargs="?", help="a test file")
    parser.add_argument("--repeat", type=int, default=3, help="runs, of which the best counts")
    args = parser.parse_args()
    for path in (args.data, args.test):
        if path and not path.is_file():
            parser.error(f"there is no file {path}")
    for program in ("svm-train", "svm-predict"):
        if not shutil.which(program):
            parser.error(f"{program} is not on the PATH; Debian has it in libsvm-tools")
    return args


def plain_copy(source: Path, target: Path) -> Path:
    """LIBSVM reads no compressed files."""
    content = source.read_bytes()
    target.write_bytes(gzip.decompress(content) if source.suffix == ".gz" else content)
    return target


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True).strip()


def main() -> None:
    args, seconds = parse_arguments(), {}
    trainers = {"mltk train": [sys.executable, "-m", "mltk", "train"], "svm-train": ["svm-train"]}
    with tempfile.TemporaryDirectory() as folder:
        data, test, model, out = (Path(folder, name) for name in ("data", "test", "model", "out"))
        plain_copy(args.data, data)
        for name, command in trainers.items():
            seconds[name], _ = fastest(partial(output_of, *command, "-q", data, model), args.repeat)
            score = args.test and output_of("svm-predict", plain_copy(args.test, test), model, out)
            print(f"{name:12}{seconds[name]:8.2f} s  {score or ''}", flush=True)
    print(f"svm-train takes {seconds['svm-train'] / seconds['mltk train']:.1f} times as long.")


if __name__ == "__main__":
    main()
