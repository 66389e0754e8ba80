"""Build ONNX nodes in NumPy's notation, so that a kernel's formula serves here as it stands."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import ArrayLike
from onnx import FunctionProto, GraphProto, NodeProto, TensorProto, helper, numpy_helper

BOOL, INT64, STRING = TensorProto.BOOL, TensorProto.INT64, TensorProto.STRING
FLOAT, DOUBLE = TensorProto.FLOAT, TensorProto.DOUBLE
# Products use Gemm: older onnxruntimes fuse MatMul into an operator that lacks float64.
OPERATORS = {
    "absolute": "Abs", "add": "Add", "divide": "Div", "exp": "Exp", "greater": "Greater",
    "invert": "Not", "less": "Less", "matmul": "Gemm", "multiply": "Mul", "negative": "Neg",
    "power": "Pow", "subtract": "Sub", "tanh": "Tanh", "equal": "Equal", "log": "Log",
    "maximum": "Max", "minimum": "Min", "sqrt": "Sqrt",
}  # fmt: skip
COMPOUNDS: dict[str, Callable[..., Any]] = {
    "expm1": lambda x: np.exp(x) - 1,
    "log1p": lambda x: np.log(x + 1),
    "not_equal": lambda x, y: ~(x == y),
    "square": lambda x: x * x,
}


@dataclass
class Graph:
    """Nodes in the order of evaluation, for a given version of the operator set."""

    opset: int
    unique_name: Callable[[str], str]
    nodes: list[NodeProto] = field(default_factory=list)
    functions: dict[str, FunctionProto] = field(default_factory=dict)  # skl2onnx defines a few

    def apply(self, operator: str, *inputs: Any, **attributes: Any) -> "GraphValue":
        """Add a node with one output. An input that is not a `GraphValue` becomes a constant."""
        return self._add(operator, inputs, 1, attributes)[0]

    def constant(self, value: ArrayLike) -> "GraphValue":
        """A tensor of these values, in their own type."""
        return self.apply("Constant", value=numpy_helper.from_array(np.asarray(value)))

    def map_rows(
        self, function: Callable[["GraphValue"], "GraphValue"], X: "GraphValue", ndim: int = 1
    ) -> "GraphValue":
        """Stack function(row) over the first axis of X. Both have `ndim` axes, in float64."""
        form = [(DOUBLE, [None] * ndim)]
        body = self._subgraph(lambda row: [function(row)], form, form)
        return self.apply("Scan", X, body=body, num_scan_inputs=1)

    def map_blocks(
        self, function: Callable[[Any], "GraphValue"], X: "GraphValue", most_rows: int
    ) -> Any:
        """Join function(block) over equal blocks of rows. Each result has a row per row of X."""
        n_rows = X.apply("Shape").take([0])
        least = n_rows.apply("Max", np.int64(1))  # onnxruntime cannot scan an empty tensor
        n_blocks = _divided_up(least, np.int64(most_rows))
        size = _divided_up(least, n_blocks)
        total, zero, rest = (
            n_blocks.apply("Mul", size),
            np.array([0], np.int64),
            np.array([-1], np.int64),
        )
        pads = self.apply("Concat", zero, zero, total.apply("Sub", n_rows), zero, axis=0)
        shape = self.apply("Concat", n_blocks, size, rest, axis=0)
        results = self.map_rows(function, X.apply("Pad", pads).apply("Reshape", shape), 2)
        return results.apply("Flatten", axis=2).apply("Slice", zero, n_rows)

    def loop(
        self, most_steps: int, step: Callable[..., Sequence["GraphValue"]], *state: "GraphValue"
    ) -> list["GraphValue"]:
        """Repeat `go_on, *state = step(index, *state)`, and return the last float64 state."""
        carried = [(BOOL, ()), *[(DOUBLE, None)] * len(state)]
        body = self._subgraph(lambda i, _, *now: step(i, *now), [(INT64, ()), *carried], carried)
        return self._add("Loop", [np.int64(most_steps), True, *state], len(state), {"body": body})

    def _add(
        self, operator: str, inputs: Sequence[Any], n_outputs: int, attributes: dict[str, Any]
    ) -> list["GraphValue"]:
        names = [
            (each if isinstance(each, GraphValue) else self.constant(each)).name for each in inputs
        ]
        outputs = [self.unique_name(f"svm_{operator}_{len(self.nodes)}") for _ in range(n_outputs)]
        self.nodes.append(helper.make_node(operator, names, outputs, outputs[0], **attributes))
        return [GraphValue(self, name) for name in outputs]

    def _subgraph(
        self, function: Callable[..., Sequence["GraphValue"]], inputs: list[Any], outputs: list[Any]
    ) -> GraphProto:
        """The nodes that a function adds, given the (type, shape) of its arguments and results."""
        start = len(self.nodes)
        arguments = [GraphValue(self, self.unique_name("svm_argument")) for _ in inputs]
        results = function(*arguments)
        self.nodes, nodes = self.nodes[:start], self.nodes[start:]
        ends = (
            [helper.make_tensor_value_info(t.name, *form) for t, form in zip(*pair, strict=True)]
            for pair in ((arguments, inputs), (results, outputs))
        )
        return helper.make_graph(nodes, self.unique_name("svm_body"), next(ends), next(ends))


def _divided_up(count: "GraphValue", divisor: Any) -> "GraphValue":
    return count.apply("Add", divisor).apply("Sub", np.int64(1)).apply("Div", divisor)


class GraphValue(NDArrayOperatorsMixin):
    """A named value in a graph. Arithmetic on it adds nodes, and takes numbers as float64."""

    def __init__(self, graph: Graph, name: str) -> None:
        self.graph, self.name = graph, name

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **_: Any) -> "GraphValue":
        if compound := COMPOUNDS.get(ufunc.__name__):
            return compound(*inputs)  # type: ignore[no-any-return]
        operands = (
            each if isinstance(each, GraphValue) else np.asarray(each, float) for each in inputs
        )
        return self.graph.apply(OPERATORS[ufunc.__name__], *operands)

    def apply(self, operator: str, *others: Any, **attributes: Any) -> "GraphValue":
        """The result of an operator whose first input is this tensor."""
        return self.graph.apply(operator, self, *others, **attributes)

    @property
    def T(self) -> "GraphValue":
        """The transposed matrix."""
        return self.apply("Transpose", perm=[1, 0])

    def astype(self, onnx_type: int) -> "GraphValue":
        """The same values in another of ONNX's element types."""
        return self.apply("Cast", to=onnx_type)

    def take(self, indices: Any, axis: int = 0) -> "GraphValue":
        """As `numpy.take`."""
        indices = indices if isinstance(indices, GraphValue) else np.asarray(indices, np.int64)
        return self.apply("Gather", indices, axis=axis)

    def sum(self, axis: int) -> "GraphValue":
        """As `numpy.sum`."""
        if self.graph.opset < 13:
            return self.apply("ReduceSum", axes=[axis], keepdims=0)
        return self.apply("ReduceSum", np.array([axis], np.int64), keepdims=0)

    def argmax(self) -> "GraphValue":
        """The first largest along axis 0."""
        return self.apply("ArgMax", axis=0, keepdims=0)
