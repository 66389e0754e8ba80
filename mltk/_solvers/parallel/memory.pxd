# Work areas that grow on demand without the GIL, and are cut into aligned arrays.

from libc.stdlib cimport free, malloc

cdef enum:
    ALIGNMENT = 64  # a cache line, and the widest vector

cdef struct WorkArea:
    char* allocation
    Py_ssize_t capacity


cdef inline Py_ssize_t aligned(Py_ssize_t n_bytes) noexcept nogil:
    return (n_bytes + ALIGNMENT - 1) & -<Py_ssize_t>ALIGNMENT


cdef inline char* try_reserve(WorkArea* area, Py_ssize_t n_bytes) noexcept nogil:
    """At least `n_bytes` of undefined content, or NULL."""
    if area.allocation == NULL or n_bytes > area.capacity:
        free(area.allocation)
        area.allocation = <char*>malloc(n_bytes + ALIGNMENT)
        area.capacity = n_bytes
    return <char*>aligned(<Py_ssize_t>area.allocation)


cdef inline char* reserve(WorkArea* area, Py_ssize_t n_bytes) except NULL nogil:
    cdef char* start = try_reserve(area, n_bytes)
    if start == NULL:
        with gil:
            raise MemoryError(f"Cannot allocate {n_bytes} bytes for the SVM solver.")
    return start


cdef inline void release(WorkArea* area) noexcept nogil:
    free(area.allocation)
    area.allocation = NULL


cdef inline void* cut(char** cursor, Py_ssize_t n_bytes) noexcept nogil:
    """Take an array from the front. Counting from NULL measures the room that a plan needs."""
    cdef char* start = cursor[0]
    cursor[0] = <char*>(<Py_ssize_t>start + aligned(n_bytes))
    return start
