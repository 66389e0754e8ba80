"""Kernels whose entries are kept in memory, or come from the user.

stored_kernel, symmetry   A whole matrix, and the check of one that the user gave.
given                     A precomputed matrix or a callable, whole or in blocks.
cached_kernel             The kept columns of one problem.
"""

from .cached_kernel import CachedKernel, cache_bytes_for
from .given import CallableKernel, given_kernel
from .stored_kernel import StoredKernel

__all__ = ["CachedKernel", "CallableKernel", "StoredKernel", "cache_bytes_for", "given_kernel"]
