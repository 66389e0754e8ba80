"""Express a trained SVM as an ONNX graph, for skl2onnx. It knows models, and no estimator class.

The graph has standard operators only, and computes in float64. ONNX's own SVM operators hold
float32 numbers, have only four kernels, and cannot settle ties as every model here does.

converter    What skl2onnx calls.
outputs      Labels, scores and probabilities, as the options ask for them.
decision     Decision values.
multiclass   Votes and probabilities, from those of class pairs.
graph        NumPy's notation for ONNX nodes.
"""

from .converter import Converter
from .decision import Hyperplanes
from .outputs import Predictor

__all__ = ["Converter", "Hyperplanes", "Predictor"]
