"""Compute a kernel's blocks and products from the points, tile by tile on a pool of threads."""

from libc.string cimport memset

from ..kernel cimport Indices, pack_weights
from ...parallel.memory cimport cut, reserve
from ...parallel.pool cimport Loop, Worker
from .slab cimport Slab, Strip
from .tiles cimport INVERTED, STRIP_ROWS
from ...simd.dispatch cimport TILE_VECTORS, Loops, padded_width

from ... import costs

cdef enum:
    SLAB_PANELS = 16         # bounds the rounding of a sum: see SUM_ROUNDINGS in error_bounds.py
    SLAB_BYTES = 1 << 22     # a slab of very wide points is narrower, to stay in the cache

cdef Py_ssize_t CHUNK_WORK = costs.CHUNK

cdef struct Sweep:           # all the targets against one slab of sources
    void* tiler
    Indices targets
    Py_ssize_t chunk_rows
    Slab slab
    void* weights            # n_outputs x slab.width, divided by weight_scale
    double weight_scale
    Py_ssize_t n_outputs     # 0 to store the kernel values instead of weighing them
    char* out
    Py_ssize_t out_row_bytes


cdef inline Py_ssize_t sum_bytes(const Sweep* sweep, Py_ssize_t n_rows) noexcept nogil:
    return n_rows * sweep.n_outputs * sweep.slab.loops.lanes * sweep.slab.loops.item_size


cdef void sweep_strip(
    Tiler tiler, const Sweep* sweep, Strip* strip, void* sums, char* out
) noexcept nogil:
    cdef const Loops* loops = sweep.slab.loops
    cdef Py_ssize_t column = 0, offset
    memset(sums, 0, sum_bytes(sweep, strip.tile.n_rows))
    while column < sweep.slab.width:
        tiler.make_tile(&sweep.slab, strip, column)
        offset = column * loops.item_size
        if sweep.n_outputs:
            loops.weigh_values(
                &strip.tile, tiler.function, <char*>sweep.weights + offset,
                sweep.slab.width, sweep.n_outputs, sums,
            )
        else:
            loops.store_values(
                &strip.tile, tiler.function, out + offset, sweep.out_row_bytes // loops.item_size
            )
        column += sweep.slab.tile_width
    loops.add_lanes(sums, strip.tile.n_rows * sweep.n_outputs, sweep.weight_scale, <double*>out)


cdef void sweep_chunk(const void* context, Py_ssize_t chunk, char* scratch) noexcept nogil:
    cdef const Sweep* sweep = <const Sweep*>context
    cdef Strip strip = (<Tiler>sweep.tiler).plan_strip(&sweep.slab, &scratch)
    cdef Py_ssize_t row = chunk * sweep.chunk_rows
    cdef Py_ssize_t stop = min(row + sweep.chunk_rows, sweep.targets.size)
    while row < stop:
        (<Tiler>sweep.tiler).stage(
            &sweep.slab, &strip, sweep.targets.items + row, min(STRIP_ROWS, stop - row)
        )
        sweep_strip(
            <Tiler>sweep.tiler, sweep, &strip, scratch, sweep.out + row * sweep.out_row_bytes
        )
        row += STRIP_ROWS


cdef Py_ssize_t slab_size(Tiler tiler, const Loops* loops) noexcept nogil:
    cdef Py_ssize_t panel = TILE_VECTORS * loops.lanes, n_panels = SLAB_PANELS
    if tiler.layout != INVERTED:
        n_panels = SLAB_BYTES // (panel * loops.item_size * tiler.sources.raw.n_features)
    return panel * max(1, min(n_panels, SLAB_PANELS))


cdef int prepare_slab(
    Tiler tiler, Worker worker, Sweep* sweep, const Loops* loops, Indices sources, Py_ssize_t first
) except -1 nogil:
    """Pack the sources from `first` on, as many as make a slab, and leave room for weights."""
    cdef Py_ssize_t size = min(slab_size(tiler, loops), sources.size - first)
    cdef Py_ssize_t weight_bytes = sweep.n_outputs * padded_width(loops, size) * loops.item_size
    cdef char* cursor = NULL
    tiler.plan_slab(loops, sources.items + first, size, &cursor)
    cursor = reserve(&worker.workspace, <Py_ssize_t>cursor + weight_bytes)
    sweep.slab = tiler.plan_slab(loops, sources.items + first, size, &cursor)
    sweep.weights = cursor
    tiler.pack(&sweep.slab)
    return 0


cdef int run_sweep(TiledKernel kernel, Worker worker, Sweep* sweep) except -1 nogil:
    cdef char* cursor = NULL
    cdef Py_ssize_t row_work = sweep.slab.width * (kernel.entry_work + sweep.n_outputs)
    sweep.chunk_rows = STRIP_ROWS * max(1, CHUNK_WORK // (STRIP_ROWS * row_work))
    kernel.tiler.plan_strip(&sweep.slab, &cursor)
    cut(&cursor, sum_bytes(sweep, STRIP_ROWS))
    cdef Py_ssize_t n_chunks = (sweep.targets.size + sweep.chunk_rows - 1) // sweep.chunk_rows
    return worker.run(Loop(sweep_chunk, sweep, n_chunks, <Py_ssize_t>cursor))


cdef class TiledKernel(Kernel):
    """A kernel that is never held whole. Threads may share it."""

    def __init__(self, Tiler tiler not None, bounds=None):
        self.tiler = tiler
        self.n_targets, self.n_sources = tiler.targets.raw.n_rows, tiler.sources.raw.n_rows
        self.declare_bounds(bounds)
        self.entry_work = costs.FUNCTION + tiler.work
        self.precise_entry_work = costs.FUNCTION + tiler.precise_work
        self.sums_entries = self.computes_products = True

    cdef int fill(
        self, Worker worker, const Loops* loops, Indices targets, Indices sources,
        void* out, Py_ssize_t stride,
    ) except -1 nogil:
        cdef Sweep sweep
        cdef Py_ssize_t first = 0
        sweep.tiler, sweep.targets, sweep.n_outputs = <void*>self.tiler, targets, 0
        sweep.out_row_bytes, sweep.weight_scale = stride * loops.item_size, 1
        while first < sources.size:
            prepare_slab(self.tiler, worker, &sweep, loops, sources, first)
            sweep.out = <char*>out + first * loops.item_size
            run_sweep(self, worker, &sweep)
            first += sweep.slab.size
        return 0

    cdef int accumulate(
        self, Worker worker, const Loops* loops, Indices targets, Indices sources,
        const double* weights, Py_ssize_t n_outputs, double* out,
    ) except -1 nogil:
        cdef Sweep sweep
        cdef Py_ssize_t first = 0
        sweep.tiler, sweep.targets, sweep.n_outputs = <void*>self.tiler, targets, n_outputs
        sweep.out, sweep.out_row_bytes = <char*>out, n_outputs * sizeof(double)
        while first < sources.size and targets.size:
            prepare_slab(self.tiler, worker, &sweep, loops, sources, first)
            sweep.weight_scale = pack_weights(
                loops, weights + first, n_outputs, sweep.slab.size, sources.size, sweep.weights
            )
            run_sweep(self, worker, &sweep)
            first += sweep.slab.size
        return 0
