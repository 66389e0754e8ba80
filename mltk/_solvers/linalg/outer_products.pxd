# Rows packed into panels, whose outer products are added to the upper triangle of a matrix.

from ..simd.dispatch cimport Loops, OuterProducts, loops_for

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


cdef inline void add_panel(const void* packed, Py_ssize_t chunk, char* _) noexcept nogil:
    """One panel of float64 `OuterProducts`. The last is the tallest, so it goes first."""
    cdef const OuterProducts* products = <const OuterProducts*>packed
    cdef const Loops* loops = loops_for(True)
    loops.add_outer_products(products, count_panels(loops, products.order) - 1 - chunk)
