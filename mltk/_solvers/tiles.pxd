from .points cimport Points
from .vector_loops cimport Function, Loops, Tile

cpdef enum Layout:
    DENSE
    SPARSE
    INVERTED

cdef enum:
    STRIP_ROWS = 24  # a multiple of DENSE_ROWS

cdef struct Slab:                # a tile's columns: source points, packed once for all threads
    const Loops* loops
    const Py_ssize_t* indices
    Py_ssize_t size, width, tile_width
    void* terms
    void* values
    Py_ssize_t* starts           # INVERTED: where each feature's values begin
    int* columns                 # INVERTED: the column of each value

cdef struct Strip:               # a tile's rows: a few target points, converted by one thread
    const Py_ssize_t* indices
    Tile tile
    void* terms
    void* values
    Py_ssize_t* starts           # unless DENSE, the rest of their CSR form
    int* features


cdef class Tiler:
    cdef readonly Points targets, sources
    cdef readonly Layout layout
    cdef Function function
    cdef double offset

    cdef Slab plan_slab(
        self, const Loops* loops, const Py_ssize_t* indices, Py_ssize_t size, char** cursor
    ) noexcept nogil
    cdef Strip plan_strip(self, const Slab* slab, char** cursor) noexcept nogil
    cdef void pack(self, Slab* slab) noexcept nogil
    cdef void stage(
        self, const Slab* slab, Strip* strip, const Py_ssize_t* indices, Py_ssize_t n_rows
    ) noexcept nogil
    cdef void make_tile(self, const Slab* slab, Strip* strip, Py_ssize_t column) noexcept nogil
