"""Express a trained model as an ONNX graph of standard operators, which computes in float64.

ONNX's own SVM operators hold float32 numbers, have only four kernels, and cannot settle ties as
every model here does.

export, converter        The two ways in: `mltk.io.to_onnx`, and what skl2onnx calls.
wrappers, transformers   scikit-learn's meta-estimators; its preprocessing of tables.
columns                  A table's columns, and skl2onnx's graph of any other step.
outputs                  An SVM's labels, scores and probabilities.
decision, multiclass     Its decision values; votes and probabilities from those of class pairs.
graph                    NumPy's notation for ONNX nodes.
"""

from .columns import columns_of, matrix
from .converter import convert, parser_for, set_shapes
from .export import checked_graph
from .outputs import Predictor

__all__ = [
    "Predictor", "checked_graph", "columns_of", "convert", "matrix", "parser_for", "set_shapes",
]  # fmt: skip
