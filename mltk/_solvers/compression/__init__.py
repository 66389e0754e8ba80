"""A reduced set (Burges, 1996): a few free vectors whose expansion imitates a trained model.

search      Chooses the size, and measures the result on held-out rows.
examples    The rows on which to imitate the model.
descent     Places the vectors and moves them, down the loss of `objective`.
pairs       Solves for the coefficients of given vectors.
"""

from .search import Compressor, sampled_rows

__all__ = ["Compressor", "sampled_rows"]
