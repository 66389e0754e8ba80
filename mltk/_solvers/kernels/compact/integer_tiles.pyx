"""Tiles of the RBF kernel's arguments, t = -|x - z|^2 / 2, between points rounded to integers.

With 8 bits, all points share one step, and the squared distance is an exact integer. With 16 bits,
t is the product of the two steps and the integers' dot product, plus a term for each point.
"""

cimport cython
from libc.stdint cimport int32_t

from ...parallel.memory cimport cut
from ...simd.dispatch cimport (
    DENSE_ROWS,
    MOST_LANES,
    TILE_VECTORS,
    IntegerFactors,
    Loops,
    Tile,
    TileRow,
    is_precise,
    loops_for,
    padded_width,
    round_up,
)
from .integer_points cimport IntegerPoints
from ..tiled.tiles cimport STRIP_ROWS, Slab, Strip, Tiler


cdef void write_term(
    IntegerPoints points, Py_ssize_t i, bint is_target, Py_ssize_t place, void* terms, void* steps
) noexcept nogil:
    if points.bits == 16:
        (<float*>steps)[place] = <float>points.steps[i]
        (<float*>terms)[place] = <float>(-0.5 * points.squares[i] * points.steps[i] ** 2)
    elif is_target:  # the sources' bytes are 128 too low
        (<int32_t*>terms)[place] = <int32_t>(points.squares[i] - 2 * 128 * points.sums[i])
    else:
        (<int32_t*>terms)[place] = <int32_t>points.squares[i]


@cython.final
cdef class IntegerTiler(Tiler):
    """Takes the place of `tiler` in float32 and, if the integers are exact, in float64 too.

    The `room` of a slab holds its points' steps. That of a strip holds steps for 16 bits, and the
    tile of integer distances for 8.
    """

    cdef IntegerPoints integer_targets, integer_sources
    cdef bint is_exact

    def __init__(
        self,
        Tiler tiler not None,
        IntegerPoints targets not None,
        IntegerPoints sources not None,
        bint is_exact,
        Py_ssize_t work,
    ):
        super().__init__(tiler.targets, tiler.sources, tiler.layout, "exp2", 0, 0)
        self.integer_targets, self.integer_sources, self.is_exact = targets, sources, is_exact
        self.work, self.precise_work = work, work if is_exact else tiler.precise_work

    cdef inline bint _serves(self, const Loops* loops) noexcept nogil:
        return self.is_exact or not is_precise(loops)

    cdef Slab plan_slab(
        self, const Loops* loops, const Py_ssize_t* indices, Py_ssize_t size, char** cursor
    ) noexcept nogil:
        if not self._serves(loops):
            return Tiler.plan_slab(self, loops, indices, size, cursor)
        cdef Py_ssize_t line_bytes = padded_width(loops_for(False), size) * sizeof(int32_t)
        cdef Slab slab
        slab.loops, slab.indices, slab.size = loops, indices, size
        slab.width, slab.tile_width = padded_width(loops, size), TILE_VECTORS * loops.lanes
        slab.starts, slab.columns = NULL, NULL
        slab.terms = cut(cursor, line_bytes)
        slab.room = <char*>cut(cursor, line_bytes)
        slab.values = cut(cursor, line_bytes * self.integer_sources.words.shape[1])
        return slab

    cdef Strip plan_strip(self, const Slab* slab, char** cursor) noexcept nogil:
        cdef Strip strip = Tiler.plan_strip(self, slab, cursor)
        if self._serves(slab.loops):
            strip.room = <char*>cut(cursor, STRIP_ROWS * slab.tile_width * sizeof(int32_t))
        return strip

    cdef void pack(self, Slab* slab) noexcept nogil:
        if not self._serves(slab.loops):
            Tiler.pack(self, slab)
            return
        cdef const Loops* loops = loops_for(False)
        cdef Py_ssize_t column = 0, first, lane, i, n_words = self.integer_sources.words.shape[1]
        cdef TileRow[MOST_LANES] rows
        while column < slab.size:
            for lane in range(loops.lanes):
                i = slab.indices[min(column + lane, slab.size - 1)]
                rows[lane] = self.integer_sources.row(i)
                write_term(self.integer_sources, i, False, column + lane, slab.terms, slab.room)
            first = column - column % loops.dense_width
            loops.transpose_integers(
                self.integer_sources.bits, rows,
                <int32_t*>slab.values + first * n_words + column - first,
            )
            column += loops.lanes

    cdef void stage(
        self, const Slab* slab, Strip* strip, const Py_ssize_t* indices, Py_ssize_t n_rows
    ) noexcept nogil:
        if not self._serves(slab.loops):
            Tiler.stage(self, slab, strip, indices, n_rows)
            return
        cdef Py_ssize_t r, i
        strip.indices, strip.tile.n_rows = indices, n_rows
        for r in range(round_up(n_rows, DENSE_ROWS)):
            i = indices[min(r, n_rows - 1)]
            strip.rows[r] = self.integer_targets.row(i)
            write_term(self.integer_targets, i, True, r, strip.terms, strip.room)

    cdef void make_tile(self, const Slab* slab, Strip* strip, Py_ssize_t column) noexcept nogil:
        if not self._serves(slab.loops):
            Tiler.make_tile(self, slab, strip, column)
            return
        cdef IntegerFactors factors = IntegerFactors(
            self.integer_sources.bits,
            strip.rows,
            <int32_t*>slab.values + column * self.integer_sources.words.shape[1],
            min(slab.tile_width, slab.size - column),
            <float*>strip.room,
            <float*>slab.room + column,
        )
        strip.tile.width = min(slab.tile_width, slab.width - column)
        strip.tile.column_terms = <int32_t*>slab.terms + column
        if factors.bits == 16:
            loops_for(False).integer_arguments(&strip.tile, &factors)
            return
        cdef Tile distances = strip.tile
        distances.entries = strip.room
        loops_for(False).integer_arguments(&distances, &factors)
        slab.loops.scale_integers(
            strip.tile.entries, distances.entries, distances.n_rows * distances.width,
            -0.5 * self.integer_sources.steps[0] ** 2,
        )
