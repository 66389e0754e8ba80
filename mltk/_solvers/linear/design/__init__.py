"""The design matrix, read in place; its Gram matrices; its transposed copy."""

from .matrix import Design, dot
from .products import ColumnGram, row_products, symmetric_zeros
from .transpose import transposed

__all__ = ["ColumnGram", "Design", "dot", "row_products", "symmetric_zeros", "transposed"]
