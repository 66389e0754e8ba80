"""The linear kernel's shortcut: K @ b is X @ (X.T @ b), two passes over the non-zeros."""

cimport cython
from libc.string cimport memset

from ..kernel cimport Indices
from ...parallel.memory cimport reserve
from .points cimport Points
from ...rows.views cimport Row, row_of
from ...parallel.pool cimport Loop, Worker
from .tiled_kernel cimport TiledKernel
from ...simd.dispatch cimport Loops, loops_for

from ... import costs

cdef enum:
    CHUNK_VALUES = 1 << 15   # of the data, in a thread's share of the targets

cdef double VALUE_WORK = costs.ROW_VALUE

cdef struct Projection:      # out[k * out_stride] += target k . normal
    void* points
    Indices targets
    Py_ssize_t chunk_rows
    const double* normal
    double* out
    Py_ssize_t out_stride


cdef void add_point(Points points, Py_ssize_t i, double weight, double* normal) noexcept nogil:
    cdef Row row = row_of(&points.centred, i)
    cdef const double* centre = &points.centre[0]
    cdef Py_ssize_t k
    if row.features == NULL:
        for k in range(row.size):
            normal[k] += weight * (row.values[k] - centre[k])
    else:
        for k in range(row.size):
            normal[row.features[k]] += weight * row.values[k]


cdef inline double project(Points points, Py_ssize_t i, const double* normal) noexcept nogil:
    cdef Row row = row_of(&points.centred, i)
    cdef double total = 0
    cdef Py_ssize_t k
    if row.features == NULL:
        return loops_for(True).centred_dot(row.values, &points.centre[0], normal, row.size)
    for k in range(row.size):
        total += row.values[k] * normal[row.features[k]]
    return total


cdef void project_chunk(const void* context, Py_ssize_t chunk, char* _scratch) noexcept nogil:
    cdef const Projection* job = <const Projection*>context
    cdef Py_ssize_t k, first = chunk * job.chunk_rows
    for k in range(first, min(first + job.chunk_rows, job.targets.size)):
        job.out[k * job.out_stride] += project(<Points>job.points, job.targets.items[k], job.normal)


@cython.final
cdef class LinearKernel(TiledKernel):
    """Dot products among one set of unscaled points. Its products are always in float64."""

    def __init__(self, tiler, bounds=None):
        super().__init__(tiler, bounds)
        self.sums_entries = self.computes_products = False

    cdef int accumulate(
        self, Worker worker, const Loops* loops, Indices targets, Indices sources,
        const double* weights, Py_ssize_t n_outputs, double* out,
    ) except -1 nogil:
        cdef Py_ssize_t n_bytes = self.tiler.sources.raw.n_features * sizeof(double), _output, k
        cdef Py_ssize_t chunk_rows = 1 + CHUNK_VALUES // self.tiler.targets.mean_row
        cdef double* normal = <double*>reserve(&worker.workspace, n_bytes)
        cdef Projection job = Projection(
            <void*>self.tiler.targets, targets, chunk_rows, normal, out, n_outputs
        )
        for _output in range(n_outputs):
            memset(normal, 0, n_bytes)
            for k in range(sources.size):
                add_point(self.tiler.sources, sources.items[k], weights[k], normal)
            worker.run(Loop(project_chunk, &job, 1 + (targets.size - 1) // chunk_rows, 0))
            job.out, weights = job.out + 1, weights + sources.size
        return 0

    cdef double product_work(self, Py_ssize_t n_targets, Py_ssize_t n_sources) noexcept nogil:
        return <double>(n_targets + n_sources) * self.tiler.targets.mean_row * VALUE_WORK
