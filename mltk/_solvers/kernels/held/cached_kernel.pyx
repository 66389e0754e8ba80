"""Keep the float32 kernel columns of one problem's moving variables, which move in many rounds.

A column gets a slot when a product first needs it, until the slots run out. A row is completed only
when it is a target, so rows that shrinking has dropped cost nothing meanwhile.
"""

cimport cython
from libc.string cimport memcpy, memset

import numpy as np

from ...parallel.memory cimport release, reserve
from ...parallel.pool cimport Loop
from ...simd.dispatch cimport is_precise, padded_width, round_up
from ..kernel cimport pack_weights

from ... import costs

cdef enum:
    BAND = 256               # slots that lie together, so that unused ones touch no memory
    DOT_VECTORS = 64         # bounds the rounding of a sum: see SUM_ROUNDINGS in error_bounds.py
    MOST_BYTES = 16 << 20    # keeps a fit's memory near that of its data
    CHUNK_ROWS = 256
    MOST_OUTPUTS = 2         # a gradient, and the bound on its error

cdef struct Pass:            # over the held entries of some targets
    void* cache
    const Loops* loops
    Indices targets
    Indices sources
    Py_ssize_t first_slot, n_fresh, fresh_stride
    float* fresh             # entries just computed, or the slots' weights
    double weight_scale
    void* out
    Py_ssize_t out_stride


def cache_bytes_for(Kernel kernel not None, Py_ssize_t n_rows, Py_ssize_t most_bytes):
    """The size of a `CachedKernel` for problems of up to so many rows, or 0 if none would pay."""
    cdef Py_ssize_t band_bytes = n_rows * BAND * sizeof(float), limit = min(most_bytes, MOST_BYTES)
    is_costly = kernel.computes_products and kernel.entry_work >= costs.COSTLY_ENTRY
    if not (is_costly and kernel.suits_float32 and band_bytes <= limit):
        return 0
    return min(band_bytes * (round_up(n_rows, BAND) // BAND), limit)


cdef inline float* entry(CachedKernel cache, Py_ssize_t place, size_t slot) noexcept nogil:
    return cache.entries + (slot // BAND * cache.n_places + place) * BAND + slot % BAND


cdef inline Py_ssize_t place_at(const Pass* job, Py_ssize_t k) noexcept nogil:
    return (<CachedKernel>job.cache).place_of[job.targets.items[k]]


cdef void keep_chunk(const void* context, Py_ssize_t chunk, char* _scratch) noexcept nogil:
    """Copy fresh entries to their slots, with zeros to the end of their last vector."""
    cdef const Pass* job = <const Pass*>context
    cdef Py_ssize_t k, slot = job.first_slot, stop = slot + job.n_fresh, end
    cdef float* kept
    while slot < stop:
        end = min(stop, round_up(slot + 1, BAND))
        for k in range(chunk * CHUNK_ROWS, min((chunk + 1) * CHUNK_ROWS, job.targets.size)):
            kept = entry(<CachedKernel>job.cache, place_at(job, k), slot)
            memcpy(
                kept, job.fresh + k * job.fresh_stride + slot - job.first_slot,
                (end - slot) * sizeof(float),
            )
            memset(kept + end - slot, 0, (round_up(end, job.loops.lanes) - end) * sizeof(float))
        slot = end


cdef void weigh_chunk(const void* context, Py_ssize_t chunk, char* _scratch) noexcept nogil:
    cdef const Pass* job = <const Pass*>context
    cdef Py_ssize_t width = round_up((<CachedKernel>job.cache).n_slots, job.loops.lanes)
    cdef Py_ssize_t k, output, slot = 0, piece = min(BAND, DOT_VECTORS * job.loops.lanes)
    while slot < width:
        for k in range(chunk * CHUNK_ROWS, min((chunk + 1) * CHUNK_ROWS, job.targets.size)):
            for output in range(job.out_stride):
                (<double*>job.out)[k * job.out_stride + output] += job.weight_scale * job.loops.dot(
                    entry(<CachedKernel>job.cache, place_at(job, k), slot),
                    job.fresh + output * job.fresh_stride + slot,
                    min(piece, width - slot),
                )
        slot += piece


cdef void gather_chunk(const void* context, Py_ssize_t chunk, char* _scratch) noexcept nogil:
    """Fill rows of a block. `sources` has held entries' offsets, and -1 - column for the rest."""
    cdef const Pass* job = <const Pass*>context
    cdef const Py_ssize_t* offsets = job.sources.items
    cdef Py_ssize_t k, s
    cdef const float* held
    cdef const float* fresh
    cdef float* out
    for k in range(chunk * CHUNK_ROWS, min((chunk + 1) * CHUNK_ROWS, job.targets.size)):
        held = entry(<CachedKernel>job.cache, place_at(job, k), 0)
        fresh, out = job.fresh + k * job.fresh_stride - 1, <float*>job.out + k * job.out_stride
        for s in range(job.sources.size):
            out[s] = (held + offsets[s] if offsets[s] >= 0 else fresh - offsets[s])[0]


cdef inline Py_ssize_t count_chunks(Indices targets) noexcept nogil:
    return (targets.size + CHUNK_ROWS - 1) // CHUNK_ROWS


@cython.final
cdef class CachedKernel(Kernel):
    """The `inner` kernel on one problem's rows, at most `most_rows` of them. One thread owns it."""

    def __init__(self, Kernel inner not None, Py_ssize_t most_rows, Py_ssize_t n_bytes):
        self.inner, self.n_bytes = inner, n_bytes
        self.declare_like(inner)
        self.place_of = np.empty(inner.n_targets, dtype=np.intp)
        self.slot_of, self.n_filled, self.slot_rows = np.empty((3, most_rows), dtype=np.intp)
        self.other_rows = np.empty(most_rows, dtype=np.intp)
        self.slot_weights, self.other_weights = np.empty((2, MOST_OUTPUTS * most_rows))

    def __dealloc__(self):
        release(&self.area)
        release(&self.fresh_area)

    cdef void reset(self, Indices rows) noexcept nogil:
        cdef Py_ssize_t k
        self.n_slots = self.n_places = self.capacity = 0
        if not rows.size:
            return
        for k in range(rows.size):
            if not k or rows.items[k] != rows.items[k - 1]:
                self.place_of[rows.items[k]] = self.n_places
                self.slot_of[self.n_places], self.n_filled[self.n_places] = -1, 0
                self.n_places += 1
        cdef Py_ssize_t n_bands = self.n_bytes // (self.n_places * BAND * <Py_ssize_t>sizeof(float))
        self.capacity = min(self.n_places, n_bands * BAND)

    cdef int accumulate(
        self, Worker worker, const Loops* loops, Indices targets, Indices sources,
        const double* weights, Py_ssize_t n_outputs, double* out,
    ) except -1 nogil:
        if is_precise(loops) or n_outputs > MOST_OUTPUTS or not self.capacity:
            return self.inner.accumulate(worker, loops, targets, sources, weights, n_outputs, out)
        cdef Indices others = Indices(&self.other_rows[0], 0)
        cdef Py_ssize_t k, place, slot, output, n_weights = 0
        for k in range(sources.size):
            place = self.place_of[sources.items[k]]
            if self.slot_of[place] < 0 and self.n_slots < self.capacity:
                self.slot_of[place], self.slot_rows[self.n_slots] = self.n_slots, sources.items[k]
                self.n_slots += 1
            if self.slot_of[place] < 0:
                self.other_rows[others.size] = sources.items[k]
                others.size += 1
        memset(&self.slot_weights[0], 0, n_outputs * self.n_slots * sizeof(double))
        for output in range(n_outputs):
            for k in range(sources.size):
                slot = self.slot_of[self.place_of[sources.items[k]]]
                if slot >= 0:
                    self.slot_weights[output * self.n_slots + slot] += weights[k]
                else:
                    self.other_weights[n_weights] = weights[k]
                    n_weights += 1
            weights += sources.size
        if others.size < sources.size:
            self._complete(worker, loops, targets)
            weigh(self, worker, loops, targets, n_outputs, out)
        weights = &self.other_weights[0]
        return self.inner.accumulate(worker, loops, targets, others, weights, n_outputs, out)

    cdef int fill(
        self, Worker worker, const Loops* loops, Indices targets, Indices sources,
        void* out, Py_ssize_t stride,
    ) except -1 nogil:
        if is_precise(loops) or not self.n_slots:
            return self.inner.fill(worker, loops, targets, sources, out, stride)
        self._complete(worker, loops, targets)
        cdef Pass job
        job.cache, job.targets, job.out, job.out_stride = <void*>self, targets, out, stride
        cdef Py_ssize_t s, slot, n_fresh = 0
        for s in range(sources.size):
            n_fresh += self.slot_of[self.place_of[sources.items[s]]] < 0
        job.fresh_stride = padded_width(loops, n_fresh)
        cdef Py_ssize_t n_bytes = targets.size * job.fresh_stride * sizeof(float)
        job.fresh = <float*>reserve(&self.fresh_area, n_bytes + 2 * stride * sizeof(Py_ssize_t))
        cdef Py_ssize_t* offsets = <Py_ssize_t*>(<char*>job.fresh + n_bytes)
        cdef Py_ssize_t* fresh_rows = offsets + stride
        n_fresh = 0
        for s in range(sources.size):
            slot = self.slot_of[self.place_of[sources.items[s]]]
            offsets[s] = entry(self, 0, slot) - self.entries if slot >= 0 else -1 - n_fresh
            fresh_rows[n_fresh] = sources.items[s]
            n_fresh += slot < 0
        job.sources = Indices(offsets, sources.size)
        self.inner.fill(
            worker, loops, targets, Indices(fresh_rows, n_fresh), job.fresh, job.fresh_stride
        )
        return worker.run(Loop(gather_chunk, &job, count_chunks(targets), 0))

    cdef int _complete(self, Worker worker, const Loops* loops, Indices targets) except -1 nogil:
        """Compute the entries that these targets lack in the slots."""
        cdef Pass job
        cdef Py_ssize_t k, n_bytes
        job.cache, job.loops, job.targets = <void*>self, loops, targets
        job.first_slot = self.n_slots
        self.entries = <float*>reserve(&self.area, self.n_bytes)
        for k in range(targets.size):
            job.first_slot = min(job.first_slot, self.n_filled[place_at(&job, k)])
            self.n_filled[place_at(&job, k)] = self.n_slots
        while job.first_slot < self.n_slots:
            job.n_fresh = min(self.n_slots - job.first_slot, BAND)
            job.fresh_stride = padded_width(loops, job.n_fresh)
            n_bytes = targets.size * job.fresh_stride * sizeof(float)
            job.fresh = <float*>reserve(&self.fresh_area, n_bytes)
            self.inner.fill(
                worker, loops, targets, Indices(&self.slot_rows[job.first_slot], job.n_fresh),
                job.fresh, job.fresh_stride,
            )
            worker.run(Loop(keep_chunk, &job, count_chunks(targets), 0))
            job.first_slot += job.n_fresh
        return 0

    cdef double product_work(self, Py_ssize_t n_targets, Py_ssize_t n_sources) noexcept nogil:
        return self.inner.product_work(n_targets, n_sources)


cdef int weigh(
    CachedKernel cache, Worker worker, const Loops* loops, Indices targets, Py_ssize_t n_outputs,
    double* out,
) except -1 nogil:
    """out += the targets' held entries @ the slots' weights."""
    cdef Pass job
    job.cache, job.loops, job.targets, job.out = <void*>cache, loops, targets, out
    job.out_stride, job.fresh_stride = n_outputs, padded_width(loops, cache.n_slots)
    job.fresh = <float*>reserve(&cache.fresh_area, n_outputs * job.fresh_stride * sizeof(float))
    job.weight_scale = pack_weights(
        loops, &cache.slot_weights[0], n_outputs, cache.n_slots, cache.n_slots, job.fresh
    )
    return worker.run(Loop(weigh_chunk, &job, count_chunks(targets), 0))
