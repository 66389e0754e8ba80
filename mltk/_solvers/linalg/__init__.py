"""Dense factorisations on the solver's own threads, with sums in a fixed order.

factor            The Cholesky steps that all callers share, and the factor of a stored matrix.
packed            The factor of a large matrix that is never stored, by `triangular`.
matrix_product    The product behind the packed factor. `outer_products` serves the stored one.
"""

from .factor import DenseCholesky
from .matrix_product import subtract_product
from .packed import PackedCholesky, padded
from .triangular import PADDING, substitute

__all__ = ["PADDING", "DenseCholesky", "PackedCholesky", "padded", "substitute", "subtract_product"]
