/* Loops along plain rows of numbers: for factorising, and for one point against another. */
#include "measures.h"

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

/* Add the row's term and the columns' terms to one row of a tile. */
static void add_terms(const Tile *tile, ptrdiff_t row) {
    real *entries = (real *)tile->entries + row * tile->width;
    const real row_term = ((const real *)tile->row_terms)[row], *column_terms = tile->column_terms;
    for (ptrdiff_t k = 0, width = tile->width; k < width; k += LANES) {
        store(entries + k, load(entries + k) + (row_term + load(column_terms + k)));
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
#define PLAIN_PRODUCT(AT) AT(x) * AT(z)
    RETURN_SUM(PLAIN_PRODUCT, size);
}

static double centred_dot(const void *x, const void *centre, const void *z, ptrdiff_t size) {
#define CENTRED_PRODUCT(AT) (AT(x) - AT(centre)) * AT(z)
    RETURN_SUM(CENTRED_PRODUCT, size);
}

static double squared_distance(const void *x, const void *z, ptrdiff_t size) {
#define SQUARED_DIFFERENCE(AT) (AT(x) - AT(z)) * (AT(x) - AT(z))
    RETURN_SUM(SQUARED_DIFFERENCE, size);
}

static double sum_above(const void *x, double base, ptrdiff_t size) {
#define EXCESS(AT) AT(x) - (real)base
    RETURN_SUM(EXCESS, size);
}

/* The measure between x and z or, if z is NULL, a row of `constant`. */
INLINE void sum_terms(Measure measure, const real *x, const real *z, real constant, ptrdiff_t size,
                      double *total) {
    vector sums[ROW_VECTORS];
    ptrdiff_t k = 0;
    EACH(v, ROW_VECTORS) sums[v] = splat(0);
    for (; k + ROW_VECTORS * LANES <= size; k += ROW_VECTORS * LANES) {
        EACH(v, ROW_VECTORS) {
            sums[v] += measure_term(measure, VECTOR_AT(x), z ? VECTOR_AT(z) : splat(constant));
        }
    }
    for (; k < size; k += LANES) {
        const bits is_inside = exceeds(splat((real)(size - k)), lane_numbers());
        const vector other = z ? load_part(z + k, size - k) : splat(constant);
        sums[0] += keep_where(is_inside, measure_term(measure, load_part(x + k, size - k), other));
    }
    *total = sum_of_lanes((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

static double measure_rows(Measure measure, const void *x, const void *z, ptrdiff_t size) {
    double total = 0;
    FOR_MEASURE(measure, sum_terms, x, z, 0, size, &total)
    return total;
}

static double measure_from_constant(Measure measure, const void *x, double constant,
                                    ptrdiff_t size) {
    double total = 0;
    FOR_MEASURE(measure, sum_terms, x, NULL, (real)constant, size, &total)
    return total;
}

static RowSummary summarise_row(Measure measure, const void *x, const void *centres, double scale,
                                ptrdiff_t size) {
    const int is_squared = measure == PRODUCT || measure == EUCLIDEAN;
    vector norms = splat(0), counts = splat(0), products = splat(0);
    for (ptrdiff_t k = 0; k < size; k += LANES) {
        const vector centre = load_part((const real *)centres + k, size - k);
        const vector value = load_part((const real *)x + k, size - k) - centre;
        const vector scaled = absolute(value * (real)scale);
        norms += is_squared ? scaled * scaled : scaled;
        counts += keep_where(exceeds(absolute(value), splat(0)), splat(1));
        products += value * centre;
    }
    return (RowSummary){sum_of_lanes(norms), sum_of_lanes(counts), sum_of_lanes(products)};
}
