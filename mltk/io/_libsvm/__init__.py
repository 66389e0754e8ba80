"""LIBSVM's text files. In all of them, column j of a matrix is index j of the file.

rows           Data files, and the index:value pairs that model files share.
ranges         The range files of svm-scale, and the scaling that they describe.
model_format   A model as text.
model_reader   That text as a model.
"""

from .model_format import KERNEL_OF_TYPE, in_weight_form, loss_in_file, model_lines, reordered
from .model_reader import parse_model
from .ranges import Ranges, only_features, varying_features
from .rows import LARGEST_INT, Rows

__all__ = [
    "KERNEL_OF_TYPE", "LARGEST_INT", "Ranges", "Rows", "in_weight_form", "loss_in_file",
    "model_lines", "only_features", "parse_model", "reordered", "varying_features",
]  # fmt: skip
