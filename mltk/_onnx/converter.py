"""The parser, shape calculator and converter that skl2onnx asks of a model."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from onnx import helper
from skl2onnx import get_model_alias, update_registered_converter
from skl2onnx.common import data_types as types
from sklearn.base import MetaEstimatorMixin, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputClassifier

from .._solvers import LinearModel
from .decision import decision_values
from .graph import DOUBLE, FLOAT, Graph, GraphValue
from .outputs import output_tensors, output_types

ALIAS = "MltkSVM"
OLDEST_OPSET = 12
OPTIONS: dict[str, list[Any]] = {  # the first value of each is its default
    "zipmap": [True, False, "columns"],
    "raw_scores": [False, True],
    "nocl": [False, True],
    "output_class_labels": [False, True],
}


def parser_for(estimator: Any) -> Callable[..., list[Any]]:
    """Register the estimator's class, without which skl2onnx accepts no options for it."""
    is_wrapped = False
    with suppress(RuntimeError):  # skl2onnx has not met the class
        # If skl2onnx was imported under `patch_sklearn`, it takes the class for scikit-learn's.
        # It is then in the middle of its own parser, which adds the optional outputs.
        is_wrapped = get_model_alias(type(estimator)) != ALIAS
    update_registered_converter(type(estimator), ALIAS, set_shapes, convert, True, parse, OPTIONS)
    return lambda scope, inputs: _declare(scope, estimator, inputs, is_wrapped)


def parse(scope: Any, model: Any, inputs: Any, custom_parsers: Any = None) -> Any:
    """Declare the operator and its outputs, for a class that is already registered."""
    operator = scope.declare_local_operator(ALIAS, model)
    operator.inputs = inputs
    operator.outputs.extend(_declare(scope, model, inputs))
    return operator.outputs


def _declare(scope: Any, estimator: Any, inputs: Any, is_plain: bool = False) -> Any:
    predictor, options = estimator.onnx_predictor(), _options(estimator, scope)
    if is_plain:
        options |= {"zipmap": False, "output_class_labels": False}
    outputs = output_types(predictor, options, inputs[0])
    return [scope.declare_local_variable(name, kind) for name, kind in outputs]


def set_shapes(operator: Any) -> None:
    """Give the outputs their types, now that the input's is known."""
    predictor = operator.raw_operator.onnx_predictor()
    options = _operator_options(operator)
    outputs = output_types(predictor, options, operator.inputs[0])
    for variable, (_, kind) in zip(operator.outputs, outputs, strict=True):
        variable.type = kind


def convert(scope: Any, operator: Any, container: Any) -> None:
    """Add the nodes that compute the outputs."""
    predictor = operator.raw_operator.onnx_predictor()
    if container.target_opset < OLDEST_OPSET:
        raise ValueError(f"mltk's SVMs need target_opset={OLDEST_OPSET} or later.")
    for other in scope.operators.values():
        if _is_misread(other.raw_operator, container):
            raise ValueError(
                f"skl2onnx's graph of this {type(other.raw_operator).__name__} can give other "
                "labels than the model. Use mltk.io.to_onnx(model, X)."
            )
    graph = Graph(container.target_opset, scope.get_unique_variable_name)
    X, width = _input(graph, operator.inputs, predictor.n_features)
    values = decision_values(predictor.model, X, width)
    options = _operator_options(operator)
    results = output_tensors(predictor, options, values)
    # skl2onnx's one-vs-rest takes a single column from any instance of scikit-learn's LinearSVC.
    is_member = any(
        isinstance(e.raw_operator, OneVsRestClassifier) for e in scope.operators.values()
    )
    if is_member and isinstance(predictor.model, LinearModel):
        results[1] = results[1].take([1], axis=1)
    for variable, result in zip(operator.outputs, results, strict=True):
        if isinstance(variable.type, types.FloatTensorType):
            result = result.astype(FLOAT)
        if isinstance(variable.type, types.SequenceType):  # Identity takes no maps
            [node] = (each for each in graph.nodes if result.name in each.output)
            node.output[0] = variable.full_name
        else:
            graph.nodes.append(helper.make_node("Identity", [result.name], [variable.full_name]))
    for node in graph.nodes:
        attributes = {each.name: helper.get_attribute_value(each) for each in node.attribute}
        inputs, outputs = list(node.input), list(node.output)
        name = scope.get_unique_operator_name(outputs[0])
        container.add_node(node.op_type, inputs, outputs, node.domain, name=name, **attributes)


def _is_misread(model: Any, container: Any) -> bool:
    """Whether this is a wrapper whose SVMs' results skl2onnx may combine wrongly."""
    if isinstance(model, CalibratedClassifierCV):
        svms = [each.estimator for each in model.calibrated_classifiers_]
        return model.method != "sigmoid" or not all(
            hasattr(each, "onnx_parser") and len(each.classes_) == len(model.classes_)
            for each in svms
        )
    if isinstance(model, OneVsRestClassifier):
        svm, is_raw = model.estimator, container.get_options(model).get("raw_scores")
        needs_raw = hasattr(svm, "predict_proba") or len(model.classes_) == 2
        is_plain = hasattr(svm, "onnx_parser") and is_classifier(svm) and not model.multilabel_
        return not is_plain or (needs_raw and not is_raw)
    is_wrapper = isinstance(model, MetaEstimatorMixin) and is_classifier(model)
    return is_wrapper and not isinstance(model, GridSearchCV | MultiOutputClassifier)


def _options(estimator: Any, scope: Any) -> dict[str, Any]:
    return dict(scope.get_options(estimator, {name: each[0] for name, each in OPTIONS.items()}))


def _operator_options(operator: Any) -> dict[str, Any]:
    """The options, less those that this operator's outputs leave to an enclosing converter."""
    options, outputs = _options(operator.raw_operator, operator.scope_inst), operator.outputs
    if len(outputs) == 2 and not isinstance(outputs[1].type, types.SequenceType):
        options |= {"zipmap": False, "output_class_labels": False}
    return options


def _input(graph: Graph, inputs: Any, n_features: int | None) -> tuple[GraphValue, int | None]:
    """The rows in float64, and their width if it is known. A DataFrame comes column by column."""
    for each in inputs:
        if isinstance(each.type, types.StringTensorType) or len(each.type.shape or "??") != 2:
            raise ValueError(f"An SVM takes a matrix of numbers, but its input is {each.type}.")
    widths: list[Any] = [each.type.shape[1] if each.type.shape else None for each in inputs]
    width = sum(widths) if all(isinstance(each, int) for each in widths) else n_features
    if n_features not in (None, width):
        raise ValueError(f"The input has {width} features, but the SVM has {n_features}.")
    columns = [GraphValue(graph, each.full_name).astype(DOUBLE) for each in inputs]
    return graph.apply("Concat", *columns, axis=1), width
