"""A whole model as a graph with inputs and outputs, checked by running it."""

from itertools import count
from typing import Any

import numpy as np
import scipy.sparse as sp
from onnx import ModelProto, helper
from sklearn.utils import _safe_indexing, gen_batches

from .columns import OPSETS, columns_of, session_of
from .graph import DOUBLE, INT64, STRING, Graph, GraphValue
from .outputs import labels_of
from .wrappers import answers

TOLERANCE = 1e-4  # this share of the largest value allows for skl2onnx's steps in float32
BATCH_VALUES = 1 << 22  # the entries of X that the check holds as a dense array at once
IR_VERSION = 9  # the oldest version of the format that has opset 20
METHODS = {"probabilities": "predict_proba", "scores": "decision_function"}


def checked_graph(model: Any, X: Any) -> ModelProto:
    """The graph of a fitted estimator for rows like X, on which the two agree."""
    X = X.tocsr() if sp.issparse(X) else X if hasattr(X, "columns") else np.asarray(X)
    first = _safe_indexing(X, slice(1))
    predicted, width = model.predict(first), int(np.prod(X.shape[1:]))
    batches = (_safe_indexing(X, b) for b in gen_batches(X.shape[0], BATCH_VALUES // width + 1))
    try:
        session = session_of(graph := _graph(model, first, predicted))
        names = [each.name for each in graph.graph.output]
        for rows in batches:
            _compare(model, rows, dict(zip(names, session.run(None, _feeds(rows)), strict=True)))
    except Exception as error:  # onnxruntime's errors have no common class
        raise ValueError(f"This {type(model).__name__} was not exported: {error}") from error
    return graph


def _feeds(X: Any) -> dict[str, Any]:
    """The graph's inputs: one matrix, or a column each of a data frame. Text is str(value)."""
    if hasattr(X, "columns"):
        feeds = {str(name): np.asarray(X[name]) for name in X.columns}
    else:
        feeds = {"X": X.toarray() if sp.issparse(X) else X}
    as_text = np.frompyfunc(str, 1, 1)
    return {
        name: (each if each.dtype.kind in "biuf" else as_text(each)).reshape(len(each), -1)
        for name, each in feeds.items()
    }


def _graph(model: Any, X: Any, predicted: Any) -> ModelProto:
    numbers, feeds = count(), _feeds(X)
    graph = Graph(OPSETS[""], lambda name: f"{name}.{next(numbers)}")
    inputs = []
    columns: dict[str, Any] = {}
    for name, rows in feeds.items():
        onnx_type = helper.np_dtype_to_tensor_dtype(rows.dtype)
        inputs.append(helper.make_tensor_value_info(name, onnx_type, [None, rows.shape[1]]))
        columns[name] = columns_of(GraphValue(graph, name), rows.shape[1], onnx_type == STRING)
    order = getattr(model, "feature_names_in_", feeds) if hasattr(X, "columns") else feeds
    # A ColumnTransformer takes its columns by name, and does without those that it drops.
    found = answers(model, [each for name in order for each in columns.get(name, [None])])
    results = {"variable": (found.predicted.T, DOUBLE, 2)}
    if found.classes is not None:
        labels, places = labels_of(found.classes), found.predicted.astype(INT64)
        label = graph.constant(labels).take(places.T if predicted.ndim == 2 else places.take(0))
        results = {"label": (label, helper.np_dtype_to_tensor_dtype(labels.dtype), predicted.ndim)}
    elif found.scores is not None:
        results = {"label": (found.predicted.T.astype(INT64), INT64, 2)}
    for name in [name for name in METHODS if getattr(found, name) is not None][:1]:
        results[name] = getattr(found, name).T, DOUBLE, 2
    outputs = []
    for name, (result, onnx_type, ndim) in results.items():
        name += "_" * (name in feeds)
        graph.nodes.append(helper.make_node("Identity", [result.name], [name]))
        outputs.append(helper.make_tensor_value_info(name, onnx_type, [None] * ndim))
    # skl2onnx's steps can use onnxruntime's own operators, and functions of their own.
    domains = {each.domain: 1 for each in graph.nodes} | OPSETS
    return helper.make_model(
        helper.make_graph(graph.nodes, type(model).__name__, inputs, outputs),
        opset_imports=[helper.make_opsetid(*each) for each in domains.items()],
        functions=graph.functions.values(),
        ir_version=IR_VERSION,
    )


def _compare(model: Any, X: Any, results: dict[str, Any]) -> None:
    """Raise unless the graph's results are the model's. A tie may go to either class."""
    X, is_clear = _in_float64(X), np.ones(X.shape[0], bool)
    for name, found in reversed(results.items()):
        method = METHODS.get(name.rstrip("_"), "predict")
        expected = getattr(model, method)(X)
        expected = expected.toarray() if sp.issparse(expected) else expected
        found, expected = (np.reshape(each, (len(found), -1)) for each in (found, expected))
        if name.startswith("label"):
            is_wrong = (found != expected).any(axis=1) & is_clear
        else:
            limit = TOLERANCE * max(abs(expected).max(), method != "predict")
            if found.shape[1] > 1:
                is_clear = np.diff(np.sort(found)[:, -2:])[:, 0] > 1e-9
            found = found[:, -1:] if expected.shape[1] == 1 else found
            is_wrong = ~(abs(found - expected) <= limit).all(axis=1)
        if is_wrong.any():
            raise ValueError(
                f"its graph differs from {method} on {is_wrong.sum():,} of {len(found):,} rows."
            )


def _in_float64(X: Any) -> Any:
    """X as the graph reads it. On float32 rows, scikit-learn would round after every step."""
    if hasattr(X, "iloc"):
        return X.astype({name: float for name, kind in X.dtypes.items() if kind == np.float32})
    return X.astype(float) if getattr(X, "dtype", None) == np.float32 else X
