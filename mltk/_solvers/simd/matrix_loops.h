/* The innermost step of a matrix product, for factorising large matrices. It keeps the same
 * rectangle of sums in registers as dense_arguments, so include argument_loops.h first. */
#include "loops.h"
#include "vector.h"

/* out -= left' right. `left` is depth x DENSE_ROWS and `right` is depth x DENSE_WIDTH, both packed.
 * Only the first `height` rows of the result are stored. */
static void subtract_panels(void *out, ptrdiff_t out_stride, ptrdiff_t height, const void *left,
                            const void *right, ptrdiff_t depth) {
    const real *x = left, *z = right;
    vector sums[DENSE_ROWS][DENSE_VECTORS];
    EACH(r, DENSE_ROWS) EACH(v, DENSE_VECTORS) sums[r][v] = splat(0);
    for (ptrdiff_t k = 0; k < depth; k++, x += DENSE_ROWS, z += DENSE_WIDTH) {
        EACH(r, DENSE_ROWS) EACH(v, DENSE_VECTORS) sums[r][v] += x[r] * load(z + v * LANES);
    }
    EACH(r, DENSE_ROWS) EACH(v, DENSE_VECTORS) {
        if (r < height) {
            real *entry = (real *)out + r * out_stride + v * LANES;
            store(entry, load(entry) - sums[r][v]);
        }
    }
}

/* Copy n_panels * DENSE_WIDTH numbers into one row of each of the panels, which are `depth` deep. */
static void spread_row(void *panels, ptrdiff_t depth, const void *row, ptrdiff_t n_panels) {
    real *to = panels;
    const real *from = row;
    for (ptrdiff_t p = 0; p < n_panels; p++, to += depth * DENSE_WIDTH, from += DENSE_WIDTH) {
        EACH(v, DENSE_VECTORS) store(to + v * LANES, load(from + v * LANES));
    }
}
