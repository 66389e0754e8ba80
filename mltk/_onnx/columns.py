"""The columns of a table in a graph, and the way to skl2onnx for a step that has no rule here."""

import sys
from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from onnx import GraphProto, ModelProto, helper
from skl2onnx import convert_sklearn
from skl2onnx.common import data_types as types

from .graph import DOUBLE, FLOAT, INT64, STRING, GraphValue

OPSETS = {"": 20, "ai.onnx.ml": 3}
INPUT_TYPES = {
    STRING: types.StringTensorType,
    DOUBLE: types.DoubleTensorType,
    FLOAT: types.FloatTensorType,
}


class Column(NamedTuple):
    """One column of a (n_rows, width) tensor."""

    source: GraphValue
    place: int
    is_text: bool = False


def columns_of(source: GraphValue, width: int, is_text: bool = False) -> list[Column]:
    """All the columns of a tensor."""
    return [Column(source, place, is_text) for place in range(width)]


def matrix(columns: Sequence[Column], onnx_type: int = DOUBLE) -> Any:
    """The columns side by side, in one type."""
    runs = [list(run) for _, run in groupby(columns, lambda each: each.source.name)]
    parts = [run[0].source.take([each.place for each in run], axis=1) for run in runs]
    return joined([each.astype(onnx_type) for each in parts], axis=1)


def joined(parts: Sequence[Any], axis: int = 0) -> Any:
    """As `numpy.concatenate`."""
    return parts[0].apply("Concat", *parts[1:], axis=axis)


def positions(column: Column, values: Sequence[Any]) -> Any:
    """Each row's position among the values, of shape (n_rows,). Any other gets len(values)."""
    if column.is_text:
        places = {str(each): place for place, each in enumerate(values)}
        table = {"keys_strings": list(places), "values_int64s": list(places.values())}
        text = column.source.take(column.place, axis=1)
        return text.apply("LabelEncoder", domain="ai.onnx.ml", default_int64=len(values), **table)
    x, keys = matrix([column]).T, np.array([*values, np.inf], float)[:, None]
    matches = (x == keys).astype(DOUBLE) + (x != x).astype(DOUBLE) * np.isnan(keys)
    return (2 * matches + np.isinf(keys)).argmax()


def interpolated(t: Any, x: Any, y: Any) -> Any:
    """As `numpy.interp`, for a (n_rows, 1) tensor."""
    x, y = x.astype(float), y.astype(float)
    slopes = np.diff(y) / np.where(np.diff(x) > 0, np.diff(x), np.inf)
    tables = np.r_[x[0], x], np.r_[y[0], y], np.r_[0, slopes, 0]

    def of_block(t: Any) -> Any:
        piece = (~(t < x)).astype(DOUBLE).sum(axis=1).astype(INT64)
        start, level, slope = (t.graph.constant(each[:, None]).take(piece) for each in tables)
        return level + slope * (t - start)

    return t.graph.map_blocks(of_block, t, most_rows=256)


def by_skl2onnx(
    step: Any, columns: Sequence[Column], options: dict[str, Any] | None = None
) -> list[list[Column]]:
    """The outputs of skl2onnx's graph of a step, in float64 if onnxruntime can run that."""
    for part in step.get_params().values():
        if hasattr(part, "onnx_parser"):  # skl2onnx looks an inner SVM's class up in a table
            part.onnx_parser()
    if hasattr(step, "lowercase") and sys.platform == "linux":  # many images lack en_US.UTF-8
        options = {"locale": "C.UTF-8"}
    has_text = any(each.is_text for each in columns)
    is_mixed = has_text and not all(each.is_text for each in columns)
    groups = [[each] for each in columns] if is_mixed else [columns]
    for number in (DOUBLE, FLOAT):
        kinds = [(STRING if group[0].is_text else number, group) for group in groups]
        inputs = [(f"X{j}", INPUT_TYPES[t]([None, len(g)])) for j, (t, g) in enumerate(kinds)]
        try:
            part = convert_sklearn(step, "step", inputs, target_opset=OPSETS, options=options)
            outputs = session_of(part).get_outputs()
        except Exception as error:  # neither library has one class of errors
            cause = error
            continue
        Xs = [matrix(group, kind) for kind, group in kinds]
        if is_padded := len(Xs) == 1 and not has_text:  # some operators fail on an empty batch
            Xs = [Xs[0].apply("Pad", np.array([0, 0, 1, 0], np.int64))]
        ends = np.array([[0], [-1]], np.int64)
        results = [each.apply("Slice", *ends) if is_padded else each for each in _inlined(part, Xs)]
        return [
            columns_of(result, (each.shape[1:] or [1])[0] or 1, "string" in each.type)
            for result, each in zip(results, outputs, strict=True)
        ]
    reason = str(cause).strip().partition("\n")[0]
    raise ValueError(f"{type(step).__name__} cannot be exported to ONNX: {reason}") from cause


def _inlined(part: ModelProto, inputs: list[GraphValue]) -> list[GraphValue]:
    """Add the nodes of a model that reads these inputs, and return its outputs as matrices."""
    graph = inputs[0].graph
    _add_prefix(body := part.graph, graph.unique_name("step") + "_")
    for given, declared in zip(inputs, body.input, strict=True):
        graph.nodes.append(helper.make_node("Identity", [given.name], [declared.name]))
    graph.nodes += [helper.make_node("Constant", [], [c.name], value=c) for c in body.initializer]
    graph.nodes += body.node
    graph.functions |= {each.name: each for each in part.functions}
    return [GraphValue(graph, each.name).apply("Flatten") for each in body.output]


def _add_prefix(body: GraphProto, prefix: str) -> None:
    """Rename in place. `onnx.compose` misses the outer names that a subgraph reads."""
    for each in (*body.input, *body.output, *body.initializer, *body.value_info, *body.node):
        each.name = each.name and prefix + each.name
    for node in body.node:
        for names in (node.input, node.output):
            names[:] = [name and prefix + name for name in names]
        for attribute in node.attribute:
            if attribute.HasField("g"):
                _add_prefix(attribute.g, prefix)


def session_of(model: ModelProto) -> Any:
    """An onnxruntime session that raises its errors without also printing them."""
    from onnxruntime import InferenceSession, SessionOptions  # skl2onnx alone does without it

    settings = SessionOptions()
    settings.log_severity_level = 4
    return InferenceSession(model.SerializeToString(), settings, ["CPUExecutionProvider"])
