"""Kernels whose entries are kept in memory, or come from the user."""

from .cached_kernel import CachedKernel, cache_bytes_for
from .given import CallableKernel, given_kernel
from .stored_kernel import StoredKernel

__all__ = ["CachedKernel", "CallableKernel", "StoredKernel", "cache_bytes_for", "given_kernel"]
