/* Compute a tile's arguments from its rows and a panel.
 * A panel holds a few points as the columns of a matrix with one row per feature. */
#ifndef MLTK_ARGUMENT_LOOPS_H
#define MLTK_ARGUMENT_LOOPS_H

#include "measures.h"

/* out = (values - centre) * scale. `centre` may be NULL. */
static void convert_row(void *out, const double *values, const double *centre, double scale,
                        ptrdiff_t size) {
    real *restrict converted = out;
    if (centre) {
        for (ptrdiff_t k = 0; k < size; k++) converted[k] = (real)((values[k] - centre[k]) * scale);
    } else {
        for (ptrdiff_t k = 0; k < size; k++) converted[k] = (real)(values[k] * scale);
    }
}

/* Write LANES dense rows as neighbouring columns of a panel. */
static void transpose_rows(const TileRow *rows, void *panel, ptrdiff_t panel_width) {
    real *restrict out = panel;
    const ptrdiff_t n_features = rows[0].size;
    ptrdiff_t feature = 0;
    for (; feature + LANES <= n_features; feature += LANES, out += LANES * panel_width) {
        vector square[LANES];
        EACH(lane, LANES) square[lane] = load((const real *)rows[lane].values + feature);
        transpose(square);
        EACH(lane, LANES) store(out + lane * panel_width, square[lane]);
    }
    for (; feature < n_features; feature++, out += panel_width) {
        EACH(lane, LANES) out[lane] = ((const real *)rows[lane].values)[feature];
    }
}

INLINE void store_argument(const Tile *tile, ptrdiff_t row, ptrdiff_t column, vector sum) {
    const real *row_terms = tile->row_terms, *column_terms = tile->column_terms;
    real *entry = (real *)tile->entries + row * tile->width + column;
    store(entry, sum + (row_terms[row] + load(column_terms + column)));
}

/* Calls `loop` with the number of a panel's vectors that `n_columns` reach into, as a constant. */
#define FOR_VECTORS_IN_USE(n_columns, loop, ...)                                \
    if ((n_columns) > (DENSE_VECTORS - 1) * LANES) loop(DENSE_VECTORS, __VA_ARGS__); \
    else if ((n_columns) > 2 * LANES) loop(DENSE_VECTORS - 1, __VA_ARGS__);     \
    else if ((n_columns) > LANES) loop(2, __VA_ARGS__);                         \
    else loop(1, __VA_ARGS__);

/* Zero the vectors past a tile's columns. They have no weight, but must be finite. */
INLINE void clear_padding(Tile tile, ptrdiff_t n_columns) {
    for (ptrdiff_t c = (n_columns + LANES - 1) / LANES * LANES; c < tile.width; c += LANES) {
        for (ptrdiff_t row = 0; row < tile.n_rows; row++) {
            store((real *)tile.entries + row * tile.width + c, splat(0));
        }
    }
}

INLINE void dense_sums(int n_vectors, int is_narrow, Measure measure, Tile tile,
                       const TileRow *rows, const real *panels, ptrdiff_t column) {
    const ptrdiff_t n_features = rows[0].size;
    const real factor = measure == PRODUCT ? 1 : -0.5;
    for (ptrdiff_t row = 0; row < tile.n_rows; row += DENSE_ROWS) {
        const real *z = panels + column * n_features, *x[DENSE_ROWS];
        vector sums[DENSE_ROWS][DENSE_VECTORS];
        real so_far[DENSE_ROWS][DENSE_WIDTH];
        EACH(r, DENSE_ROWS) x[r] = rows[row + r].values;
        for (ptrdiff_t first = 0;; first += SUM_FEATURES) {
            const int is_last = is_narrow || first + SUM_FEATURES >= n_features;
            const ptrdiff_t stop = is_last ? n_features : first + SUM_FEATURES;
            EACH(r, DENSE_ROWS) EACH(v, n_vectors) sums[r][v] = splat(0);
            for (ptrdiff_t feature = first; feature < stop; feature++, z += DENSE_WIDTH) {
                EACH(r, DENSE_ROWS) EACH(v, n_vectors) {
                    sums[r][v] += measure_term(measure, splat(x[r][feature]), load(z + v * LANES));
                }
            }
            if (first) {
                EACH(r, DENSE_ROWS) EACH(v, n_vectors) sums[r][v] += load(so_far[r] + v * LANES);
            }
            if (is_last) break;
            EACH(r, DENSE_ROWS) EACH(v, n_vectors) store(so_far[r] + v * LANES, sums[r][v]);
        }
        EACH(r, DENSE_ROWS) EACH(v, n_vectors) {
            store_argument(&tile, row + r, column + v * LANES, factor * sums[r][v]);
        }
    }
}

INLINE void dense_panels(Measure measure, Tile tile, const TileRow *rows, const real *panels,
                         ptrdiff_t n_columns) {
    for (ptrdiff_t column = 0; column < n_columns; column += DENSE_WIDTH) {
        const ptrdiff_t n_left = n_columns - column;
        if (rows[0].size <= SUM_FEATURES) {
            FOR_VECTORS_IN_USE(n_left, dense_sums, 1, measure, tile, rows, panels, column)
        } else {
            FOR_VECTORS_IN_USE(n_left, dense_sums, 0, measure, tile, rows, panels, column)
        }
    }
}

/* Sums x * z for the product and the Euclidean distance, and minus half of any other distance.
 * `rows` is padded to a multiple of DENSE_ROWS, like the tile and its row terms.
 * `panels` holds one of DENSE_WIDTH after another. */
static void dense_arguments(const Tile *tile, Measure measure, const TileRow *rows,
                            const void *panels, ptrdiff_t n_columns) {
    FOR_TILE_MEASURE(measure, dense_panels, *tile, rows, panels, n_columns)
    clear_padding(*tile, n_columns);
}

INLINE void sparse_sums(Measure measure, int n_vectors, Tile tile, const TileRow *rows,
                        const real *panel) {
    for (ptrdiff_t row = 0; row < tile.n_rows; row++) {
        const TileRow x = rows[row];
        vector sums[TILE_VECTORS];
        EACH(v, n_vectors) sums[v] = splat(0);
        for (ptrdiff_t k = 0; k < x.size; k++) {
            const real *z = panel + (ptrdiff_t)x.features[k] * n_vectors * LANES;
            const vector value = splat(((const real *)x.values)[k]);
            EACH(v, n_vectors) sums[v] += overlap_term(measure, value, load(z + v * LANES));
        }
        EACH(v, n_vectors) store_argument(&tile, row, v * LANES, sums[v]);
    }
}

/* Sums the overlaps. The panel is as wide as the tile, which is a whole or a half one. */
static void sparse_arguments(const Tile *tile, Measure measure, const TileRow *rows,
                             const void *panel) {
    if (tile->width == TILE_VECTORS * LANES) {
        FOR_TILE_MEASURE(measure, sparse_sums, TILE_VECTORS, *tile, rows, panel)
    } else {
        FOR_TILE_MEASURE(measure, sparse_sums, HALF_TILE_VECTORS, *tile, rows, panel)
    }
}

/* Turn t = x . z - h, where the terms add up to -h, into Tanimoto's (h + t) / (h - t). */
static void divide_by_union(const Tile *tile) {
    const real *row_terms = tile->row_terms, *column_terms = tile->column_terms;
    for (ptrdiff_t row = 0, width = tile->width; row < tile->n_rows; row++) {
        real *entries = (real *)tile->entries + row * width;
        for (ptrdiff_t k = 0; k < width; k += LANES) {
            const vector half = -(row_terms[row] + load(column_terms + k)), t = load(entries + k);
            /* Between two zero rows, any positive h gives 1. */
            const vector h = half + keep_where(~exceeds(half, splat(0)), splat(1));
            store(entries + k, (h + t) / (h - t));
        }
    }
}

#endif
