"""The methods by which skl2onnx finds an estimator's converter, with no call to register it."""

from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ._fitted import model_of

if TYPE_CHECKING:
    from .._onnx import Predictor


class OnnxMixin:
    """Makes ``skl2onnx.to_onnx`` accept the estimator. Only skl2onnx calls these methods."""

    def onnx_parser(self) -> Any:
        """Return the function that declares the graph's outputs, for skl2onnx."""
        return _onnx().parser_for(self)

    def onnx_shape_calculator(self) -> Any:
        """Return the function that sets the outputs' shapes, for skl2onnx."""
        return _onnx().set_shapes

    def onnx_converter(self) -> Any:
        """Return the function that builds the graph, for skl2onnx."""
        return _onnx().convert

    def onnx_predictor(self) -> "Predictor":
        """Return the decision functions and settings from which a graph is built."""
        return _describe(self)


def _onnx() -> Any:
    from .. import _onnx  # this imports skl2onnx, which is optional

    return _onnx


def _describe(estimator: Any) -> "Predictor":
    from .._onnx import Hyperplanes, Predictor

    check_is_fitted(estimator)
    n_features = getattr(estimator, "n_features_in_", None)
    if not hasattr(estimator, "kernel"):
        weights = estimator.coef_.reshape(-1, estimator.coef_.shape[-1])
        planes = Hyperplanes(weights, estimator.intercept_ + np.zeros(weights.shape[0]))
        return Predictor(planes, n_features, getattr(estimator, "classes_", None))
    model = model_of(estimator)
    if model.function.call:
        raise ValueError(
            "A callable kernel is Python code, which ONNX cannot hold. "
            "Use a named kernel, or kernel='precomputed'."
        )
    if model.classes is None:
        return Predictor(model, n_features)
    scores_pairs = estimator.decision_function_shape == "ovo"
    if scores_pairs and estimator.break_ties:
        raise ValueError("break_ties must be False when decision_function_shape is 'ovo'.")
    has_probabilities = model.sigmoids is not None and hasattr(estimator, "predict_proba")
    return Predictor(
        model, n_features, model.classes, has_probabilities, scores_pairs, estimator.break_ties
    )
