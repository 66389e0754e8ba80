"""The methods by which skl2onnx finds an estimator's converter, with no call to register it."""

from typing import Any

from .._solvers import LinearModel
from ._fitted import model_of


class OnnxMixin:
    """Makes ``skl2onnx.to_onnx`` and `mltk.io.to_onnx` accept the estimator."""

    def onnx_parser(self) -> Any:
        """Return the function that declares the graph's outputs, for skl2onnx."""
        return _onnx().parser_for(self)

    def onnx_shape_calculator(self) -> Any:
        """Return the function that sets the outputs' shapes, for skl2onnx."""
        return _onnx().set_shapes

    def onnx_converter(self) -> Any:
        """Return the function that builds the graph, for skl2onnx."""
        return _onnx().convert

    def onnx_predictor(self: Any) -> Any:
        """Return the decision functions and the settings from which a graph is built."""
        model, n_features = model_of(self), getattr(self, "n_features_in_", None)
        if isinstance(model, LinearModel):
            return _onnx().Predictor(model, n_features)
        if model.function.call:
            raise ValueError(
                "A callable kernel is Python code, which ONNX cannot hold. "
                "Use a named kernel, or kernel='precomputed'."
            )
        if model.classes is None:
            return _onnx().Predictor(model, n_features)
        scores_pairs = self.decision_function_shape == "ovo"
        if scores_pairs and self.break_ties:
            raise ValueError("break_ties must be False when decision_function_shape is 'ovo'.")
        is_soft = model.sigmoids is not None and hasattr(self, "predict_proba")
        return _onnx().Predictor(model, n_features, is_soft, scores_pairs, self.break_ties)


def _onnx() -> Any:
    from .. import _onnx  # this imports skl2onnx, which is optional

    return _onnx
