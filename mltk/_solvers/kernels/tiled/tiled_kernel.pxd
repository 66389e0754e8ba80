from ..kernel cimport Kernel
from .tiles cimport Tiler


cdef class TiledKernel(Kernel):
    cdef readonly Tiler tiler
