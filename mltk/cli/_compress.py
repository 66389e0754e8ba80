"""`mltk compress`."""

from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing

from .._solvers import Model, as_float64, canonical
from .._solvers.compression import Compressor, sampled_rows
from ..io import ModelFile
from ..svm import progress_bar
from ._console import print_results, shows_progress, warn
from ._inputs import read_new


def run(args: Namespace) -> None:
    """Write the small model, and say how far its answers changed."""
    file, rng = ModelFile.read(args.model, partial(warn, args)), np.random.RandomState(args.seed)
    compressor = Compressor(file.model, args.vectors, args.max_change, rng, n_threads=args.threads)
    X = read_new(args, args.data, file.schema).X
    X = as_float64(canonical(file.features(_safe_indexing(X, sampled_rows(X.shape[0], rng)))))
    with progress_bar("compressing", "size", shows_progress(args)) as bar:
        small, record = replace(compressor, progress=bar).run(X)
    replace(file, model=small).write(args.output, tol=0)  # only a linear kernel has a tolerance
    if not args.quiet:
        print_results(args, _summary(small, record))


def _summary(small: Model, record: dict[str, Any]) -> Iterator[str]:
    yield f"Kept {small.coef.shape[1]:,} of {record['n_vectors_before']:,} vectors."
    where, change = f"On {record['n_rows']:,} held-out rows", f"{record['change']:.2%}"
    if small.svm_type.endswith("svr"):
        yield f"{where}, the mean squared change is {change} of the predictions' variance."
    else:
        worst = f"{record['worst_class_change']:.2%}"
        yield f"{where}, {change} of the labels changed, and at most {worst} of one class's."
