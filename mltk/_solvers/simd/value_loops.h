/* Apply the kernel function to a tile's arguments while they are in the first-level cache. The
 * values are either stored, or weighted and summed at once. */
#include "functions.h"

enum { TILE_WIDTH = TILE_VECTORS * LANES };

/* Calls `loop` with the shape as a constant, so that each shape gets a loop of its own. */
#define FOR_SHAPE(function, loop, ...)                                  \
    switch ((function).shape) {                                         \
        case POWER: loop(POWER, (function).degree, __VA_ARGS__); break; \
        case EXP2: loop(EXP2, 0, __VA_ARGS__); break;                   \
        case TANH: loop(TANH, 0, __VA_ARGS__); break;                   \
    }

INLINE void store_shape(Shape shape, int degree, Tile tile, real *out, ptrdiff_t out_stride) {
    const real *arguments = tile.entries;
    for (ptrdiff_t row = 0; row < tile.n_rows; row++, out += out_stride) {
        for (ptrdiff_t column = 0; column < tile.width; column += TOGETHER * LANES) {
            vector values[TOGETHER];
            evaluate(shape, degree, arguments + row * tile.width + column, values);
            EACH(v, TOGETHER) prefetch_to_write(out + column + tile.width + v * LANES);
            EACH(v, TOGETHER) store(out + column + v * LANES, values[v]);
        }
    }
}

static void store_values(const Tile *tile, Function function, void *out, ptrdiff_t out_stride) {
    FOR_SHAPE(function, store_shape, *tile, out, out_stride)
}

typedef struct {
    const real *weights;
    ptrdiff_t stride, n_outputs;
} Weights;

INLINE void weigh_vectors(int n_vectors, Shape shape, int degree, const real *arguments,
                          Weights by, ptrdiff_t column, real *sums) {
    vector values[TILE_VECTORS];
    EACH(i, n_vectors / TOGETHER) {
        evaluate(shape, degree, arguments + column + i * TOGETHER * LANES, values + i * TOGETHER);
    }
    for (ptrdiff_t output = 0; output < by.n_outputs; output++, sums += LANES) {
        const real *weight = by.weights + output * by.stride + column;
        vector halves[2];
        EACH(v, 2) halves[v] = values[v] * load(weight + v * LANES);
        EACH(v, n_vectors - 2) halves[v % 2] += values[v + 2] * load(weight + (v + 2) * LANES);
        store(sums, load(sums) + (halves[0] + halves[1]));
    }
}

INLINE void weigh_shape(Shape shape, int degree, Tile tile, Weights by, real *sums) {
    for (ptrdiff_t row = 0; row < tile.n_rows; row++, sums += by.n_outputs * LANES) {
        const real *arguments = (const real *)tile.entries + row * tile.width;
        ptrdiff_t column = 0;
        for (; column + TILE_WIDTH <= tile.width; column += TILE_WIDTH) {
            weigh_vectors(TILE_VECTORS, shape, degree, arguments, by, column, sums);
        }
        if (column < tile.width) {
            weigh_vectors(HALF_TILE_VECTORS, shape, degree, arguments, by, column, sums);
        }
    }
}

/* `sums` holds one vector per row and output; add_lanes makes numbers of them. */
static void weigh_values(const Tile *tile, Function function, const void *weights,
                         ptrdiff_t weight_stride, ptrdiff_t n_outputs, void *sums) {
    const Weights one = {weights, 0, 1}, several = {weights, weight_stride, n_outputs};
    if (n_outputs == 1) {
        FOR_SHAPE(function, weigh_shape, *tile, one, sums)
    } else {
        FOR_SHAPE(function, weigh_shape, *tile, several, sums)
    }
}

static void add_lanes(const void *sums, ptrdiff_t count, double scale, double *out) {
    for (ptrdiff_t i = 0; i < count; i++) {
        out[i] += scale * sum_of_lanes(load((const real *)sums + i * LANES));
    }
}
