"""An exponential of the distance between binary rows, from counts in bytes and a table."""

cimport cython
from libc.math cimport exp2
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memset

from ...parallel.memory cimport cut, reserve
from ...parallel.pool cimport Loop, Worker
from ...simd.dispatch cimport (
    BINARY_POWERS,
    BINARY_VECTORS,
    BinaryPanel,
    Loops,
    is_precise,
    padded_width,
)
from .binary_rows cimport BinaryRows
from ..kernel cimport Indices, pack_weights
from ..tiled.tiled_kernel cimport TiledKernel

from ... import costs
from ..error_bounds import binary_bounds

cdef enum:
    CHUNK_ENTRIES = 1 << 16
    ROWS_AHEAD = 2           # how early the room for stored values is fetched

# Smaller powers of two become 0: the product of two would be subnormal, which is slow.
cdef double LEAST_EXPONENT_32 = -48, LEAST_EXPONENT_64 = -480

cdef struct Sweep:           # all the targets against one panel of sources
    const Loops* loops
    const Py_ssize_t* starts
    const int* features
    Indices targets
    Py_ssize_t chunk_rows
    BinaryPanel panel
    void* weights            # n_outputs x panel.width, divided by weight_scale
    double weight_scale
    Py_ssize_t n_outputs     # 0 to store the kernel values instead of weighing them
    char* out
    Py_ssize_t out_row_bytes


cdef void sweep_chunk(const void* context, Py_ssize_t chunk, char* scratch) noexcept nogil:
    cdef const Sweep* sweep = <const Sweep*>context
    cdef const Loops* loops = sweep.loops
    cdef Py_ssize_t first = chunk * sweep.chunk_rows, width = sweep.panel.width
    cdef Py_ssize_t k, i, size, output, ahead
    cdef const int* features
    cdef double* out
    for k in range(first, min(first + sweep.chunk_rows, sweep.targets.size)):
        i, out = sweep.targets.items[k], <double*>(sweep.out + k * sweep.out_row_bytes)
        features, size = sweep.features + sweep.starts[i], sweep.starts[i + 1] - sweep.starts[i]
        if not sweep.n_outputs:
            ahead = min(ROWS_AHEAD, sweep.targets.size - 1 - k) * sweep.out_row_bytes
            loops.store_binary(&sweep.panel, features, size, out, <char*>out + ahead)
        elif sweep.n_outputs == 1:
            out[0] += sweep.weight_scale * loops.weigh_binary(
                &sweep.panel, features, size, sweep.weights
            )
        else:
            loops.store_binary(&sweep.panel, features, size, scratch, scratch)
            for output in range(sweep.n_outputs):
                out[output] += sweep.weight_scale * loops.dot(
                    scratch, <char*>sweep.weights + output * width * loops.item_size, width
                )


cdef inline void add_to_byte(
    const Loops* loops, char* line, Py_ssize_t word, int byte, uint64_t count
) noexcept nogil:
    if is_precise(loops):
        (<uint64_t*>line)[word] += count << 8 * byte
    else:
        (<uint32_t*>line)[word] += <uint32_t>count << 8 * byte


cdef void write_sources(
    const Loops* loops, BinaryRows rows, Indices sources, BinaryPanel* panel
) noexcept nogil:
    """Fill the panel's words, as `BinaryPanel` describes them."""
    cdef Py_ssize_t line_bytes = panel.n_vectors * loops.lanes * loops.item_size
    cdef Py_ssize_t column, i, k, vector, word, n_lines = 1
    cdef int* lines = <int*>panel.lines
    cdef char* words = <char*>panel.words
    cdef int byte
    memset(words, 0, 2 * line_bytes)
    for column in range(sources.size):
        i, vector = sources.items[column], column // loops.lanes
        word = vector // loops.item_size * loops.lanes + column % loops.lanes
        byte = <int>(vector % loops.item_size)
        add_to_byte(loops, words, word, byte, rows.starts[i + 1] - rows.starts[i])
        for k in range(rows.starts[i], rows.starts[i + 1]):
            if not lines[rows.features[k]]:
                lines[rows.features[k]] = <int>n_lines
                n_lines += 1
                memset(words + n_lines * line_bytes, 0, line_bytes)
            add_to_byte(loops, words + (1 + lines[rows.features[k]]) * line_bytes, word, byte, 2)


@cython.final
cdef class BinaryKernel(TiledKernel):
    """2^(exponent * the number of features in which two rows differ). They must `match`."""

    cdef BinaryRows targets, sources
    cdef double exponent
    cdef double powers_64[2 * BINARY_POWERS]
    cdef float powers_32[2 * BINARY_POWERS]

    def __init__(self, tiler, BinaryRows targets not None, BinaryRows sources not None):
        super().__init__(tiler, binary_bounds(targets.starts.shape[0] - 1))
        self.targets, self.sources = targets, sources
        # 2^-2000 is zero, and float32 must not overflow.
        self.exponent = max(-max(targets.unit, sources.unit) / 2, -2000)
        cdef Py_ssize_t mean_row = targets.features.shape[0] // max(1, self.n_targets)
        self.entry_work = costs.BINARY_ENTRY + int(costs.BINARY_FEATURE * mean_row)
        self.precise_entry_work = self.entry_work
        cdef double t
        for k in range(2 * BINARY_POWERS):
            t = self.exponent * (k if k < BINARY_POWERS else (k - BINARY_POWERS) * BINARY_POWERS)
            self.powers_64[k] = exp2(t) if t > LEAST_EXPONENT_64 else 0
            self.powers_32[k] = <float>exp2(t) if t > LEAST_EXPONENT_32 else 0

    cdef int fill(
        self, Worker worker, const Loops* loops, Indices targets, Indices sources,
        void* out, Py_ssize_t stride,
    ) except -1 nogil:
        cdef Sweep sweep
        cdef Py_ssize_t first = 0
        sweep.loops, sweep.targets, sweep.n_outputs = loops, targets, 0
        sweep.out_row_bytes = stride * loops.item_size
        while first < sources.size:
            sweep.out = <char*>out + first * loops.item_size
            first += self._pack(worker, &sweep, sources, first)
            self._run(worker, &sweep)
        return 0

    cdef int accumulate(
        self, Worker worker, const Loops* loops, Indices targets, Indices sources,
        const double* weights, Py_ssize_t n_outputs, double* out,
    ) except -1 nogil:
        cdef Sweep sweep
        cdef Py_ssize_t first = 0, size
        sweep.loops, sweep.targets, sweep.n_outputs = loops, targets, n_outputs
        sweep.out, sweep.out_row_bytes = <char*>out, n_outputs * sizeof(double)
        while first < sources.size and targets.size:
            size = self._pack(worker, &sweep, sources, first)
            sweep.weight_scale = pack_weights(
                loops, weights + first, n_outputs, size, sources.size, sweep.weights
            )
            self._run(worker, &sweep)
            first += size
        return 0

    cdef Py_ssize_t _pack(
        self, Worker worker, Sweep* sweep, Indices sources, Py_ssize_t first
    ) except -1 nogil:
        """Make a panel of the sources from `first` on, leave room for weights, and count them."""
        cdef const Loops* loops = sweep.loops
        cdef BinaryPanel* panel = &sweep.panel
        cdef Py_ssize_t vector_bytes = loops.lanes * loops.item_size, k, n_values = 0
        cdef Py_ssize_t n_features = self.tiler.sources.raw.n_features
        sources.items += first
        sources.size = min(sources.size - first, BINARY_VECTORS * vector_bytes)
        panel.width, panel.n_vectors = padded_width(loops, sources.size), 1
        while panel.n_vectors * vector_bytes < sources.size:
            panel.n_vectors *= 2
        panel.exponent = self.exponent
        panel.powers = <void*>self.powers_64 if is_precise(loops) else <void*>self.powers_32
        for k in range(sources.size):
            n_values += self.sources.starts[sources.items[k] + 1]
            n_values -= self.sources.starts[sources.items[k]]
        cdef Py_ssize_t n_lines = 2 + min(n_values, n_features)
        cdef Py_ssize_t word_bytes = n_lines * panel.n_vectors * vector_bytes
        cdef Py_ssize_t weight_bytes = sweep.n_outputs * panel.width * loops.item_size
        cdef char* cursor = NULL
        cut(&cursor, word_bytes)
        cut(&cursor, weight_bytes)
        cursor = reserve(&worker.workspace, <Py_ssize_t>cursor + n_features * sizeof(int))
        panel.words = cut(&cursor, word_bytes)
        sweep.weights = cut(&cursor, weight_bytes)
        panel.lines = <int*>memset(cursor, 0, n_features * sizeof(int))
        write_sources(loops, self.sources, sources, panel)
        return sources.size

    cdef int _run(self, Worker worker, Sweep* sweep) except -1 nogil:
        sweep.starts, sweep.features = &self.targets.starts[0], &self.targets.features[0]
        sweep.chunk_rows = CHUNK_ENTRIES // sweep.panel.width
        cdef Py_ssize_t n_chunks = (sweep.targets.size + sweep.chunk_rows - 1) // sweep.chunk_rows
        cdef Py_ssize_t scratch_bytes = sweep.panel.width * sweep.loops.item_size
        return worker.run(Loop(sweep_chunk, sweep, n_chunks, scratch_bytes))
