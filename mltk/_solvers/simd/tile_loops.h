/* A tile's life, all within the first-level cache: dot products make its arguments, and the kernel
 * function turns them into values that are either stored or weighed and summed at once. */
#include "functions.h"

enum { PANEL_WIDTH = PANEL_VECTORS * LANES, DENSE_WIDTH = DENSE_VECTORS * LANES };

INLINE void store_argument(const Tile *tile, ptrdiff_t row, ptrdiff_t column, vector dot) {
    const real *row_terms = tile->row_terms, *column_terms = tile->column_terms;
    real *entry = (real *)tile->entries + row * tile->width + column;
    store(entry, dot + (row_terms[row] + load(column_terms + column)));
}

/* `rows` is row-major, padded to a multiple of DENSE_ROWS like the tile and its row terms.
 * `panels` holds one n_features x DENSE_WIDTH matrix after another. */
static void dense_arguments(const Tile *shared, const void *rows, ptrdiff_t n_features,
                            const void *panels) {
    const Tile tile = *shared;
    for (ptrdiff_t row = 0; row < tile.n_rows; row += DENSE_ROWS) {
        const real *x = (const real *)rows + row * n_features, *z = panels;
        for (ptrdiff_t column = 0; column < tile.width; column += DENSE_WIDTH) {
            vector dots[DENSE_ROWS][DENSE_VECTORS];
            EACH(r, DENSE_ROWS) EACH(v, DENSE_VECTORS) dots[r][v] = splat(0);
            for (ptrdiff_t feature = 0; feature < n_features; feature++, z += DENSE_WIDTH) {
                EACH(r, DENSE_ROWS) EACH(v, DENSE_VECTORS) {
                    dots[r][v] += x[r * n_features + feature] * load(z + v * LANES);
                }
            }
            EACH(r, DENSE_ROWS) EACH(v, DENSE_VECTORS) {
                store_argument(&tile, row + r, column + v * LANES, dots[r][v]);
            }
        }
    }
}

/* The rows are in CSR form. `panel` is n_features x PANEL_WIDTH, and so wide is the tile. */
static void sparse_arguments(const Tile *shared, const ptrdiff_t *starts, const int *features,
                             const void *values, const void *panel) {
    const Tile tile = *shared;
    const real *x = values;
    for (ptrdiff_t row = 0; row < tile.n_rows; row++) {
        vector dots[PANEL_VECTORS];
        EACH(v, PANEL_VECTORS) dots[v] = splat(0);
        for (ptrdiff_t k = starts[row]; k < starts[row + 1]; k++) {
            const real *z = (const real *)panel + (ptrdiff_t)features[k] * PANEL_WIDTH;
            EACH(v, PANEL_VECTORS) dots[v] += x[k] * load(z + v * LANES);
        }
        EACH(v, PANEL_VECTORS) store_argument(&tile, row, v * LANES, dots[v]);
    }
}

/* Calls `loop` with the shape as a constant, so that each shape gets a loop of its own. */
#define FOR_SHAPE(function, loop, ...)                                       \
    switch ((function).shape) {                                              \
        case POWER: loop(POWER, (function).degree, __VA_ARGS__); break;      \
        case EXP2: loop(EXP2, 0, __VA_ARGS__); break;                        \
        case TANH: loop(TANH, 0, __VA_ARGS__); break;                        \
    }

INLINE void store_shape(Shape shape, int degree, Tile tile, real *out, ptrdiff_t out_stride) {
    const real *arguments = tile.entries;
    for (ptrdiff_t row = 0; row < tile.n_rows; row++, out += out_stride) {
        for (ptrdiff_t column = 0; column < tile.width; column += PANEL_WIDTH) {
            vector values[PANEL_VECTORS];
            evaluate(shape, degree, arguments + row * tile.width + column, values);
            EACH(v, PANEL_VECTORS) store(out + column + v * LANES, values[v]);
        }
    }
}

static void store_values(const Tile *tile, Function function, void *out, ptrdiff_t out_stride) {
    FOR_SHAPE(function, store_shape, *tile, out, out_stride)
}

INLINE void weigh_shape(Shape shape, int degree, Tile tile, const real *weights,
                        ptrdiff_t weight_stride, ptrdiff_t n_outputs, real *sums) {
    const real *arguments = tile.entries;
    for (ptrdiff_t row = 0; row < tile.n_rows; row++, sums += n_outputs * LANES) {
        for (ptrdiff_t column = 0; column < tile.width; column += PANEL_WIDTH) {
            vector values[PANEL_VECTORS];
            evaluate(shape, degree, arguments + row * tile.width + column, values);
            for (ptrdiff_t output = 0; output < n_outputs; output++) {
                const real *weight = weights + output * weight_stride + column;
                vector halves[2];
                EACH(v, 2) halves[v] = values[v] * load(weight + v * LANES);
                EACH(v, PANEL_VECTORS - 2) {
                    halves[v % 2] += values[v + 2] * load(weight + (v + 2) * LANES);
                }
                real *sum = sums + output * LANES;
                store(sum, load(sum) + (halves[0] + halves[1]));
            }
        }
    }
}

/* `sums` holds one vector per row and output; add_lanes makes numbers of them. */
static void weigh_values(const Tile *tile, Function function, const void *weights,
                         ptrdiff_t weight_stride, ptrdiff_t n_outputs, void *sums) {
    if (n_outputs == 1) {
        FOR_SHAPE(function, weigh_shape, *tile, weights, 0, 1, sums)
    } else {
        FOR_SHAPE(function, weigh_shape, *tile, weights, weight_stride, n_outputs, sums)
    }
}

static void add_lanes(const void *sums, ptrdiff_t count, double scale, double *out) {
    for (ptrdiff_t i = 0; i < count; i++) {
        out[i] += scale * sum_of_lanes(load((const real *)sums + i * LANES));
    }
}
