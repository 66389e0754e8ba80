"""The graph's outputs, with the names and options that scikit-learn's SVMs get."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skl2onnx.common import data_types as types

from .._solvers import LinearModel, Model
from . import multiclass
from .graph import DOUBLE, FLOAT, INT64, GraphValue

# With two classes, each gets a column of scores, as skl2onnx's meta-estimators expect.
BINARY_SIGNS = [[-1], [1]]
TINY = np.finfo(float).tiny


@dataclass(frozen=True)
class Predictor:
    """Decision functions, and the settings by which an estimator turns them into outputs.

    A classifier's `Model` is one-vs-one, and its `LinearModel` is one-vs-rest.
    """

    model: Model | LinearModel
    n_features: int | None
    has_probabilities: bool = False
    scores_pairs: bool = False
    breaks_ties: bool = False

    @property
    def is_one_class(self) -> bool:
        """Whether it tells inliers from outliers."""
        return isinstance(self.model, Model) and self.model.svm_type == "one_class"


def output_types(predictor: Predictor, options: dict[str, Any], X: Any) -> list[tuple[str, Any]]:
    """The name and type of each output."""
    n_rows = X.get_first_dimension()
    is_double = isinstance(X.type, types.DoubleTensorType)
    real = types.DoubleTensorType if is_double else types.FloatTensorType
    if predictor.is_one_class:
        return [("label", types.Int64TensorType([n_rows, 1])), ("scores", real([n_rows, 1]))]
    if predictor.model.classes is None:
        return [("variable", real([n_rows, 1]))]
    labels = labels_of(predictor.model.classes, options["nocl"])
    is_text, n_columns = labels.dtype == object, len(labels)
    label = types.StringTensorType if is_text else types.Int64TensorType
    if zipmap := _zipmap(predictor, options):
        if zipmap == "columns":
            columns = [(f"{'s' if is_text else 'i'}{each}", real([n_rows])) for each in labels]
            return [("output_label", label([n_rows])), *columns]
        maps = types.SequenceType(types.DictionaryType(label([]), types.FloatTensorType([])))
        return [("output_label", label([n_rows])), ("output_probability", maps)]
    if len(labels) > 2 and predictor.scores_pairs and not _gives_probabilities(predictor, options):
        n_columns = len(predictor.model.intercept)
    outputs = [("label", label([n_rows])), ("probabilities", real([n_rows, n_columns]))]
    return outputs + [("class_labels", label([len(labels)]))] * options["output_class_labels"]


def output_tensors(predictor: Predictor, options: dict[str, Any], values: Any) -> list[GraphValue]:
    """The tensor of each output, from the decision values."""
    model, graph = predictor.model, values.graph
    if isinstance(model, Model) and predictor.is_one_class:
        is_inside = values > (-TINY if model.boundary_is_inside else 0)  # NaN is outside
        return [(2 * is_inside.astype(DOUBLE) - 1).T.astype(INT64), values.T]
    if predictor.model.classes is None:
        return [values.T]
    labels = labels_of(predictor.model.classes, options["nocl"])
    winners, scores = (
        winners_of(predictor, values),
        scores_of(predictor, values, _gives_probabilities(predictor, options)),
    )
    names = graph.constant(labels)
    label, zipmap = names.take(winners), _zipmap(predictor, options)
    if zipmap == "columns":
        return [label, *(scores.take(c) for c in range(len(labels)))]
    if zipmap:
        keys = {f"classlabels_{'strings' if labels.dtype == object else 'int64s'}": labels.tolist()}
        return [label, scores.T.astype(FLOAT).apply("ZipMap", domain="ai.onnx.ml", **keys)]
    return [label, scores.T] + [names] * options["output_class_labels"]


def winners_of(predictor: Predictor, values: Any) -> Any:
    """Each row's position in the classes."""
    model, is_binary = predictor.model, len(predictor.model.intercept) == 1
    if isinstance(model, LinearModel):
        return (values * BINARY_SIGNS if is_binary else values).argmax()
    if predictor.breaks_ties and not is_binary:
        return multiclass.one_vs_rest_scores(values, model.n_classes).argmax()
    return multiclass.winners(model, values)


def scores_of(predictor: Predictor, values: Any, as_probabilities: bool) -> Any:
    """The probabilities, or what `decision_function` gives."""
    model, is_binary = predictor.model, len(predictor.model.intercept) == 1
    if isinstance(model, LinearModel):
        return values * BINARY_SIGNS if is_binary else values
    if as_probabilities:
        return multiclass.probabilities(model, values)
    if is_binary:
        return -values * BINARY_SIGNS
    if predictor.scores_pairs:
        return values
    return multiclass.one_vs_rest_scores(values, model.n_classes)


def _gives_probabilities(predictor: Predictor, options: dict[str, Any]) -> bool:
    return predictor.has_probabilities and not options["raw_scores"]


def _zipmap(predictor: Predictor, options: dict[str, Any]) -> Any:
    """The `zipmap` option, which applies to probabilities alone."""
    zipmap = _gives_probabilities(predictor, options) and options["zipmap"]
    if zipmap and options["output_class_labels"]:
        raise ValueError("The option output_class_labels needs zipmap=False.")
    return zipmap


def labels_of(classes: NDArray[Any], as_positions: bool = False) -> NDArray[Any]:
    """The classes as int64 or as str objects, which are the labels that ONNX has."""
    if as_positions:
        return np.arange(len(classes), dtype=np.int64)
    labels = classes.tolist()
    if all(isinstance(each, str) for each in labels):
        return np.array(labels, dtype=object)
    if classes.dtype.kind in "biuf" and all(-(2**63) <= each < 2**63 for each in labels):
        return classes.astype(np.int64)
    raise ValueError(
        f"ONNX labels are text or 64-bit integers, and the classes are {classes!r}. "
        "With skl2onnx's options={'nocl': True}, the graph gives their positions."
    )
