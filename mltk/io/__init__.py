"""Read and write LIBSVM's model files, and convert models to and from scikit-learn's.

The names outside `__all__` serve the command. In them, column j of a matrix is index j of a file.
"""

from ._files import FormatError as FormatError
from ._files import check_writable as check_writable
from ._files import replacing as replacing
from ._files import write_lines as write_lines
from ._model_format import CLASSIFIER_TYPES as CLASSIFIER_TYPES
from ._model_format import KERNEL_OF_TYPE as KERNEL_OF_TYPE
from ._model_format import REGRESSOR_TYPES as REGRESSOR_TYPES
from ._model_format import model_lines as model_lines
from ._model_reader import read_model as read_model
from ._models import load_libsvm_model, save_libsvm_model
from ._onnx import to_onnx
from ._preprocessing import Preprocessing as Preprocessing
from ._preprocessing import Scaling as Scaling
from ._preprocessing import accurate_in_file as accurate_in_file
from ._ranges import Interval as Interval
from ._ranges import Ranges as Ranges
from ._ranges import Target as Target
from ._ranges import only_features as only_features
from ._ranges import read_ranges as read_ranges
from ._ranges import varying_features as varying_features
from ._rows import LARGEST_INT as LARGEST_INT
from ._rows import Rows as Rows
from ._rows import format_rows as format_rows
from ._rows import read_data as read_data
from ._sklearn import from_sklearn, to_sklearn
from ._tables import is_number as is_number
from ._tables import is_table as is_table
from ._tables import plain_text as plain_text
from ._tables import read_table as read_table
from ._tables import table_lines as table_lines

__all__ = ["from_sklearn", "load_libsvm_model", "save_libsvm_model", "to_onnx", "to_sklearn"]
