/* Loops along plain rows of numbers: for factorising, and for one point against another. */
#include "loops.h"
#include "vector.h"

enum { ROW_VECTORS = 4 }; /* independent sums, so that none waits on its own last result */

INLINE void add_row_vectors(real *out, int n_vectors, const real *rows, const ptrdiff_t *offsets,
                            const real *weights, ptrdiff_t n_rows) {
    vector sums[ROW_VECTORS];
    EACH(v, n_vectors) sums[v] = load(out + v * LANES);
    for (ptrdiff_t r = 0; r < n_rows; r++) {
        EACH(v, n_vectors) sums[v] += weights[r] * load(rows + offsets[r] + v * LANES);
    }
    EACH(v, n_vectors) store(out + v * LANES, sums[v]);
}

/* out += the sum of weights[r] * (the row at rows + offsets[r]). `width` is in whole vectors. */
static void add_rows(void *out, ptrdiff_t width, const void *rows, const ptrdiff_t *offsets,
                     const void *weights, ptrdiff_t n_rows) {
    ptrdiff_t k = 0;
    for (; k + ROW_VECTORS * LANES <= width; k += ROW_VECTORS * LANES) {
        add_row_vectors((real *)out + k, ROW_VECTORS, (const real *)rows + k, offsets, weights,
                        n_rows);
    }
    for (; k < width; k += LANES) {
        add_row_vectors((real *)out + k, 1, (const real *)rows + k, offsets, weights, n_rows);
    }
}

/* Returns the sum over k < size of `term`, in which AT(row) stands for row[k]. */
#define VECTOR_AT(row) load((const real *)(row) + k + v * LANES)
#define NUMBER_AT(row) ((const real *)(row))[k]
#define RETURN_SUM(term, size)                                           \
    vector sums[ROW_VECTORS];                                            \
    real rest = 0;                                                       \
    ptrdiff_t k = 0;                                                     \
    EACH(v, ROW_VECTORS) sums[v] = splat(0);                             \
    for (; k + ROW_VECTORS * LANES <= (size); k += ROW_VECTORS * LANES) { \
        EACH(v, ROW_VECTORS) sums[v] += term(VECTOR_AT);                 \
    }                                                                    \
    for (; k + LANES <= (size); k += LANES) {                            \
        EACH(v, 1) sums[v] += term(VECTOR_AT);                           \
    }                                                                    \
    for (; k < (size); k++) rest += term(NUMBER_AT);                     \
    return rest + sum_of_lanes((sums[0] + sums[1]) + (sums[2] + sums[3]))

static double dot(const void *x, const void *z, ptrdiff_t size) {
#define PRODUCT(AT) AT(x) * AT(z)
    RETURN_SUM(PRODUCT, size);
}

static double centred_dot(const void *x, const void *centre, const void *z, ptrdiff_t size) {
#define CENTRED_PRODUCT(AT) (AT(x) - AT(centre)) * AT(z)
    RETURN_SUM(CENTRED_PRODUCT, size);
}

static double squared_distance(const void *x, const void *z, ptrdiff_t size) {
#define SQUARED_DIFFERENCE(AT) (AT(x) - AT(z)) * (AT(x) - AT(z))
    RETURN_SUM(SQUARED_DIFFERENCE, size);
}
