"""What the solver asks of a kernel matrix: blocks of it, and its products with vectors."""

from libc.math cimport fabs, frexp, ldexp
from libc.string cimport memset

import numpy as np

from ..simd.dispatch cimport is_precise, loops_for, padded_width


cdef Indices checked(const Py_ssize_t[::1] indices, Py_ssize_t n_rows) except *:
    cdef Py_ssize_t k
    for k in range(indices.shape[0]):
        if not 0 <= indices[k] < n_rows:
            raise IndexError(f"There is no row {indices[k]} among {n_rows}.")
    if not indices.shape[0]:
        return Indices(NULL, 0)
    return Indices(&indices[0], indices.shape[0])


cdef double pack_weights(
    const Loops* loops, const double* weights, Py_ssize_t n_rows, Py_ssize_t size,
    Py_ssize_t stride, void* packed,
) noexcept nogil:
    """Copy rows of weights into padded ones, and return the power of two that divides them.

    It brings them into the range of float32.
    """
    cdef Py_ssize_t row, column, width = padded_width(loops, size)
    cdef double largest = 0
    cdef int exponent = 0
    if not is_precise(loops):
        for row in range(n_rows):
            for column in range(size):
                largest = max(largest, fabs(weights[row * stride + column]))
        frexp(largest, &exponent)
    cdef double scale = ldexp(1, exponent - 1), weight
    memset(packed, 0, n_rows * width * loops.item_size)
    for row in range(n_rows):
        for column in range(size):
            weight = weights[row * stride + column] / scale
            if is_precise(loops):
                (<double*>packed)[row * width + column] = weight
            else:
                (<float*>packed)[row * width + column] = <float>weight
    return scale


cdef class Kernel:
    """The matrix K[i, j] = k(target i, source j). Subclasses say where its entries come from.

    A kernel to train on is symmetric, and bounds its own rounding: the computed K[i, j] * w is
    within  unit roundoff * roundoff[i] * magnitude[j] * |w|  of the true one, and
    |K[i, j]| <= magnitude[i] * magnitude[j]. It also declares:

    suits_float32       Whether those bounds hold in float32.
    bounds              All three together, and any `RelativeBounds`.
    entry_work          What one entry costs, in the unit of `costs`,
    precise_entry_work  and what it costs in float64.
    sums_entries        Whether a product takes every entry. The linear kernel's takes none.
    computes_products   Whether a product computes its entries here, so that keeping them, or
                        sharing them among machines, would save that work.
    """

    cdef declare_bounds(self, bounds):
        """Take these `ErrorBounds`, if there are any."""
        self.bounds = bounds
        if bounds is not None:
            self.magnitude, self.roundoff = bounds.magnitude, bounds.roundoff
            self.suits_float32 = bounds.suits_float32

    cdef declare_like(self, Kernel other):
        """Take the shape, the costs and the bounds of a kernel that this one wraps."""
        self.declare_bounds(other.bounds)
        self.n_targets, self.n_sources = other.n_targets, other.n_sources
        self.sums_entries = other.sums_entries
        self.entry_work, self.precise_entry_work = other.entry_work, other.precise_entry_work

    cdef void reset(self, Indices rows) noexcept nogil:
        """Begin a problem. Until the next one, every target and source is among these rows."""

    cdef int fill(
        self, Worker worker, const Loops* loops, Indices targets, Indices sources,
        void* out, Py_ssize_t stride,
    ) except -1 nogil:
        """out = K[targets, sources], in the loops' precision, with rows of a padded width."""
        raise NotImplementedError

    cdef int accumulate(
        self, Worker worker, const Loops* loops, Indices targets, Indices sources,
        const double* weights, Py_ssize_t n_outputs, double* out,
    ) except -1 nogil:
        """out += K[targets, sources] @ weights.T, summed in a fixed order."""
        raise NotImplementedError

    cdef double product_work(self, Py_ssize_t n_targets, Py_ssize_t n_sources) noexcept nogil:
        """What such a call of `accumulate` costs."""
        return <double>n_targets * n_sources * self.entry_work

    def block(self, Worker worker not None, rows, bint precise=True, columns=None):
        """K[rows, columns], as the solver sees it. The columns default to the rows."""
        columns = rows if columns is None else columns
        shape = len(rows), padded_width(loops_for(precise), len(columns))
        out = np.empty(shape, dtype=np.float64 if precise else np.float32)
        self.fill_padded(worker, rows, columns, out)
        return out[:, :len(columns)]

    def fill_padded(self, Worker worker not None, rows, columns, out):
        """out = K[rows, columns] in its precision, then zeros. Its width must suit the loops."""
        cdef const Loops* loops = loops_for(out.dtype == np.float64)
        cdef Indices targets = checked(rows, self.n_targets)
        cdef Indices sources = checked(columns, self.n_sources)
        cdef Py_ssize_t width = out.shape[1]
        cdef void* entries = <void*><size_t>out.ctypes.data
        is_array = out.flags.c_contiguous and out.dtype in (np.float32, np.float64)
        if not is_array or len(out) != targets.size or width < padded_width(loops, sources.size):
            raise ValueError("The kernel values do not fit `out`.")
        with nogil:
            self.fill(worker, loops, targets, sources, entries, width)
        out[:, sources.size:] = 0

    def matmul(
        self,
        Worker worker not None,
        const Py_ssize_t[::1] targets,
        const Py_ssize_t[::1] sources,
        const double[:, ::1] weights,
        bint precise=True,
    ):
        """K[targets, sources] @ weights.T"""
        cdef Indices rows = checked(targets, self.n_targets)
        cdef Indices columns = checked(sources, self.n_sources)
        if weights.shape[1] != columns.size:
            raise ValueError(f"There are {weights.shape[1]} weights for {columns.size} points.")
        result = np.zeros((rows.size, weights.shape[0]))
        cdef double[:, ::1] out = result
        if result.size and columns.size:
            with nogil:
                self.accumulate(
                    worker, loops_for(precise), rows, columns,
                    &weights[0, 0], weights.shape[0], &out[0, 0],
                )
        return result
