/* The loops of the linear solvers: passes over the rows' losses, and sums of outer products. */
#include <math.h>

#include "loops.h"
#include "vector.h"

/* The first `count` lanes; the others are zero, which makes them rows of no cost. */
INLINE vector load_first(const void *from, ptrdiff_t at, ptrdiff_t count) {
    vector v = splat(0);
    memcpy(&v, (const real *)from + at, count * sizeof(real));
    return v;
}

INLINE void store_first(void *to, ptrdiff_t at, ptrdiff_t count, vector v) {
    memcpy((real *)to + at, &v, count * sizeof(real));
}

INLINE vector clip(vector v, vector low, vector high) { return smaller(larger(v, low), high); }
INLINE vector magnitude(vector v) { return larger(v, -v); }

/* What a vector of rows adds to the two sums of a pass. */
typedef struct {
    vector first, second;
} Terms;

#define SUM_OVER_ROWS(terms_of)                                  \
    const LossPass pass = *shared;                               \
    Terms total = {splat(0), splat(0)};                          \
    ptrdiff_t at = 0;                                            \
    for (; at + LANES <= pass.size; at += LANES) {               \
        const Terms terms = terms_of(&pass, at, LANES);          \
        total.first += terms.first, total.second += terms.second; \
    }                                                            \
    const Terms rest = terms_of(&pass, at, pass.size - at);      \
    sums[0] = sum_of_lanes(total.first + rest.first);            \
    sums[1] = sum_of_lanes(total.second + rest.second)
#define READ(array) load_first(pass->array, at, count)

/* The smoothed loss at `values`: minus its derivative, and the cost where it is curved. */
INLINE Terms smoothed(const LossPass *pass, ptrdiff_t at, ptrdiff_t count, vector values) {
    const vector shifted = values - READ(shifts), cap = splat((real)pass->cap);
    const vector pull = (real)pass->stiffness * (clip(shifted, READ(lower), READ(upper)) - shifted);
    const bits is_flat = ~exceeds(magnitude(pull), splat(0)) & exceeds(READ(upper), READ(lower));
    const bits is_curved = exceeds(cap, magnitude(pull)) & ~is_flat;
    return (Terms){READ(costs) * clip(pull, -cap, cap), keep_where(is_curved, READ(costs))};
}

/* The true loss at `values`, and its Fenchel-Young gap against `duals`. */
INLINE Terms loss_and_gap(const LossPass *pass, ptrdiff_t at, ptrdiff_t count, vector values,
                          vector duals) {
    const vector zero = splat(0), costs = READ(costs);
    const vector below = READ(lower) - values, above = READ(upper) - values;
    const vector distance = larger(larger(below, -above), zero);
    const vector gain = duals * (keep_where(exceeds(duals, zero), below) +
                                 keep_where(exceeds(zero, duals), above));
    if (pass->cap == 1) return (Terms){costs * distance, costs * distance - gain};
    const vector loss = costs * distance * distance;
    const vector conjugate = keep_where(exceeds(costs, zero), duals / (4 * costs) * duals);
    return (Terms){loss, loss + conjugate - gain};
}

INLINE Terms measure_terms(const LossPass *pass, ptrdiff_t at, ptrdiff_t count) {
    return loss_and_gap(pass, at, count, READ(values), (real)pass->step * READ(duals));
}

INLINE Terms move_terms(const LossPass *pass, ptrdiff_t at, ptrdiff_t count) {
    const vector values = READ(values) + (real)pass->step * READ(direction);
    const Terms smooth = smoothed(pass, at, count, values);
    store_first(pass->values, at, count, values);
    store_first(pass->dual_changes, at, count, smooth.first - READ(duals));
    store_first(pass->duals, at, count, smooth.first);
    store_first(pass->curvatures, at, count, smooth.second);
    return loss_and_gap(pass, at, count, values, smooth.first);
}

INLINE Terms line_terms(const LossPass *pass, ptrdiff_t at, ptrdiff_t count) {
    const vector direction = READ(direction);
    const Terms smooth = smoothed(pass, at, count, READ(values) + (real)pass->step * direction);
    return (Terms){(READ(duals) - smooth.first) * direction, smooth.second * direction * direction};
}

/* sums = the loss at `values`, and its gap against step * duals. */
static void measure_losses(const LossPass *shared, double *sums) { SUM_OVER_ROWS(measure_terms); }

/* values += step * direction; renew the duals and curvatures; sums = the loss and its gap. */
static void move_losses(const LossPass *shared, double *sums) { SUM_OVER_ROWS(move_terms); }

/* sums = how much the smoothed loss's slope along `direction` has risen at `step`, and its
 * curvature there per unit of stiffness. */
static void probe_losses(const LossPass *shared, double *sums) { SUM_OVER_ROWS(line_terms); }

/* Write scale * [values, last, 0, ...] as one row of each panel. A panel has DENSE_WIDTH columns,
 * and the next one starts `panel_size` numbers later. */
static void pack_row(void *panels, ptrdiff_t panel_size, const double *values, ptrdiff_t size,
                     double last, double scale) {
    real *restrict out = panels;
    for (; size >= DENSE_WIDTH; size -= DENSE_WIDTH, values += DENSE_WIDTH, out += panel_size) {
        for (int k = 0; k < DENSE_WIDTH; k++) out[k] = (real)(scale * values[k]);
    }
    EACH(v, DENSE_VECTORS) store(out + v * LANES, splat(0));
    for (ptrdiff_t k = 0; k < size; k++) out[k] = (real)(scale * values[k]);
    out[size] = (real)(scale * last);
}

/* Add sign * P'P to the columns of `out` that `panel` covers, down to the diagonal. */
static void add_outer_products(const OuterProducts *shared, ptrdiff_t panel) {
    const OuterProducts p = *shared;
    const real *panels = p.panels, *z = panels + panel * p.panel_size;
    const ptrdiff_t column = panel * DENSE_WIDTH;
    const ptrdiff_t end = column + DENSE_WIDTH < p.order ? column + DENSE_WIDTH : p.order;
    for (ptrdiff_t row = 0; row < end; row += DENSE_ROWS) {
        const real *x[DENSE_ROWS];
        vector sums[DENSE_ROWS][DENSE_VECTORS];
        real tile[DENSE_ROWS][DENSE_WIDTH];
        EACH(r, DENSE_ROWS) {
            const ptrdiff_t i = row + r < end ? row + r : row;
            x[r] = panels + i / DENSE_WIDTH * p.panel_size + i % DENSE_WIDTH;
            EACH(v, DENSE_VECTORS) sums[r][v] = splat(0);
        }
        for (ptrdiff_t k = 0; k < p.depth * DENSE_WIDTH; k += DENSE_WIDTH) {
            EACH(r, DENSE_ROWS) EACH(v, DENSE_VECTORS) {
                sums[r][v] += x[r][k] * load(z + k + v * LANES);
            }
        }
        EACH(r, DENSE_ROWS) EACH(v, DENSE_VECTORS) store(tile[r] + v * LANES, sums[r][v]);
        for (ptrdiff_t r = 0; r < DENSE_ROWS && row + r < end; r++) {
            double *restrict out = p.out + (row + r) * p.stride + column;
            for (int k = 0; k < DENSE_WIDTH; k++) out[k] += p.sign * tile[r][k];
        }
    }
}
