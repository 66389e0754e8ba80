"""A reduced set (Burges, 1996): a few free vectors whose expansion imitates a trained model.

`search` chooses the size, `examples` the rows, `objective` the coefficients, `descent` the vectors.
"""

from .search import Compressor, sampled_rows

__all__ = ["Compressor", "sampled_rows"]
