from ..simd.dispatch cimport Loops, OuterProducts

cdef enum:
    DEPTH = 128  # rows that are packed at a time; one panel of them fits the L1 cache


cdef inline Py_ssize_t packed_bytes(const Loops* loops, Py_ssize_t order) noexcept nogil:
    return (order // loops.dense_width + 1) * DEPTH * loops.dense_width * loops.item_size


cdef inline Py_ssize_t count_panels(const Loops* loops, Py_ssize_t order) noexcept nogil:
    return (order + loops.dense_width - 1) // loops.dense_width


cdef inline void append_row(
    const Loops* loops, OuterProducts* packed, const double* values, Py_ssize_t size,
    double last, double scale,
) noexcept nogil:
    cdef char* row = <char*>packed.panels + packed.depth * loops.dense_width * loops.item_size
    loops.pack_row(row, packed.panel_size, values, size, last, scale)
    packed.depth += 1


cdef void add_panel(const void* packed, Py_ssize_t chunk, char* scratch) noexcept nogil
