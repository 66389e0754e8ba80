"""Read and write model files, and convert models to and from scikit-learn's and to ONNX.

The names outside `__all__` serve the command, and the pickles of what `load_model` returns.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ._files import FormatError as FormatError
from ._files import check_writable as check_writable
from ._files import is_table as is_table
from ._files import replacing as replacing
from ._files import write_lines as write_lines
from ._libsvm import KERNEL_OF_TYPE as KERNEL_OF_TYPE
from ._libsvm import Ranges as Ranges
from ._libsvm import Rows as Rows
from ._model_file import ModelFile as ModelFile
from ._models import load_libsvm_model, load_model, save_libsvm_model
from ._onnx import to_onnx
from ._scaler import RangeScaler as RangeScaler
from ._sklearn import from_sklearn, to_sklearn

if TYPE_CHECKING:
    from ._tables import NewTable as NewTable
    from ._tables import Schema as Schema
    from ._tables import TrainingTable as TrainingTable

__all__ = [
    "from_sklearn",
    "load_libsvm_model",
    "load_model",
    "save_libsvm_model",
    "to_onnx",
    "to_sklearn",
]

RangeScaler.__module__ = __name__  # so that pickles outlive the private modules


def __getattr__(name: str) -> Any:
    """The names for tables, which import pandas."""
    if name not in ("NewTable", "TableEncoder", "TrainingTable"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("._tables", __name__), name)
