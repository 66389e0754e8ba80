"""Check mltk's answers against LIBSVM's."""

from ._comparison import Comparison
from ._optimality import kkt_violations as kkt_violations
from ._run import compare_with_libsvm

__all__ = ["Comparison", "compare_with_libsvm"]

Comparison.__module__ = __name__  # so that pickles outlive the private modules
