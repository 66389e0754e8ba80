"""Compute kernel entries from bits or integers, where the rows allow that.

binary_rows, binary_kernel       Recognise binary rows; the exponential kernels on them.
integers                         When the RBF kernel uses integers, and the bounds on their errors.
integer_points, integer_tiles    Rows as integers, and their tiles.
"""

from .binary_kernel import BinaryKernel
from .binary_rows import BinaryRows, as_binary
from .integer_points import IntegerPoints
from .integer_tiles import IntegerTiler
from .integers import IntegerForm, Lattice, integer_bounds, integer_form, may_suit_integers

__all__ = [
    "BinaryKernel", "BinaryRows", "IntegerForm", "IntegerPoints", "IntegerTiler", "Lattice",
    "as_binary", "integer_bounds", "integer_form", "may_suit_integers",
]  # fmt: skip
