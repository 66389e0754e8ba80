"""`mltk export`."""

from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.pipeline import Pipeline

from ..io import load_model, replacing, to_onnx
from ._console import print_results

CHECKED_ROWS = 500


def run(args: Namespace) -> None:
    """Write the graph, checked on rows that are made from the support vectors."""
    model = load_model(args.model)
    svm = model[-1] if isinstance(model, Pipeline) else model
    if svm.kernel == "precomputed":
        X = np.random.default_rng(0).random((CHECKED_ROWS, svm.support_.max(initial=0) + 1))
    else:
        vectors = sp.csr_array(svm.support_vectors_)
        X = vectors[:: 1 + vectors.shape[0] // CHECKED_ROWS].toarray()
        X = np.r_[X, np.zeros((1, X.shape[1]))]  # a model may have no vectors
    dates: list[str] = []
    if isinstance(model, Pipeline):
        dates = model[0].take_dates_as_days() if hasattr(model[0], "schema_") else []
        X = model[0].examples(X)
    graph = to_onnx(model, X)
    with replacing(args.output) as draft:
        draft.write_bytes(graph.SerializeToString())
    if not args.quiet:
        print_results(args, _description(graph.graph, X, dates))


def _description(graph: Any, X: Any, dates: list[str]) -> Iterator[str]:
    if isinstance(X, np.ndarray):
        yield f"Input 'X': float64, with {X.shape[1]} columns"
    for name, kind in getattr(X, "dtypes", {}).items():
        form = "float64" if kind == np.float64 else "text"
        yield f"Input {name!r}: {form}" + ", in days since 1970-01-01" * (name in dates)
    yield f"Outputs: {', '.join(repr(each.name) for each in graph.output)}"
