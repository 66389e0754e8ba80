from .gradient cimport Gradient


cdef int rebuild_greedily(Gradient gradient) except -1 nogil
