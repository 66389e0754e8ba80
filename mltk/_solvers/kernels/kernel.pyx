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
    |K[i, j]| <= magnitude[i] * magnitude[j].
    """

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
        """Roughly, the multiply-adds in such a call of `accumulate`."""
        return <double>n_targets * n_sources * self.entry_work

    def block(self, Worker worker not None, rows, bint precise=True, columns=None):
        """K[rows, columns], as the solver sees it. The columns default to the rows."""
        cdef const Loops* loops = loops_for(precise)
        cdef Indices targets = checked(rows, self.n_targets)
        cdef Indices sources = checked(rows if columns is None else columns, self.n_sources)
        cdef Py_ssize_t stride = padded_width(loops, sources.size)
        out = np.empty((targets.size, stride), dtype=np.float64 if precise else np.float32)
        cdef void* entries = <void*><size_t>out.ctypes.data
        with nogil:
            self.fill(worker, loops, targets, sources, entries, stride)
        return out[:, :sources.size]

    def fill_padded(self, Worker worker not None, rows, columns, double[:, ::1] out):
        """out = K[rows, columns] in float64, then zeros. Its width must suit the vector loops."""
        cdef const Loops* loops = loops_for(True)
        cdef Indices targets = checked(rows, self.n_targets)
        cdef Indices sources = checked(columns, self.n_sources)
        cdef Py_ssize_t width = out.shape[1], i
        if out.shape[0] != targets.size or width < padded_width(loops, sources.size):
            raise ValueError("The kernel values do not fit `out`.")
        with nogil:
            self.fill(worker, loops, targets, sources, &out[0, 0], width)
            for i in range(targets.size):
                memset(&out[i, 0] + sources.size, 0, (width - sources.size) * sizeof(double))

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
