/* The passes over a block: two for each SMO step, and the search for a neighbour. */
#include <math.h>

#include "functions.h"

/* The running maximum of each lane. A value's lowest bits are replaced by its position, so that one
 * comparison keeps both, and ties end alike at every vector width. */
typedef struct {
    vector best;
    bits label; /* the next positions, complemented so that the first of equal gains wins */
} ArgMax;

enum { LABEL_BITS = LARGEST_SEGMENT - 1 };

INLINE ArgMax empty_argmax(void) {
    const vector positions = lane_numbers() + (real)((word)1 << FRACTION_BITS);
    return (ArgMax){splat(-INFINITY), ~bits_of(positions) & LABEL_BITS};
}

/* A label makes NaN of an infinity, and `larger` then returns its second argument. */
INLINE void update_argmax(ArgMax *argmax, vector value) {
    const bits labelled = (bits_of(value) & ~(word)LABEL_BITS) | argmax->label;
    argmax->best = larger(from_bits(labelled), argmax->best);
    argmax->label -= LANES;
}

/* Where the maximum is, or 0 if no value was finite. */
INLINE ptrdiff_t position_of(const ArgMax *argmax) {
    const real best = largest_lane(argmax->best);
    word pattern;
    memcpy(&pattern, &best, sizeof pattern);
    return best > -INFINITY ? (ptrdiff_t)(~pattern & LABEL_BITS) : 0;
}

/* 1 / x, exact at powers of two and linear between them, so up to an eighth too large. */
INLINE vector rough_reciprocal(vector x) { return from_bits(2 * bits_of(splat(1)) - bits_of(x)); }

/* gradient -= step * (row_up - row_down), and the new extremes. */
static void move_gradient(Segment *segment, const void *row_up, const void *row_down,
                          double step) {
    const real *up = row_up, *down = row_down;
    const real *rise_penalty = segment->rise_penalty, *fall_penalty = segment->fall_penalty;
    real *gradient = segment->gradient;
    ArgMax highest = empty_argmax();
    vector lowest = splat(INFINITY);
    for (ptrdiff_t k = 0, size = segment->size; k < size; k += LANES) {
        const vector g = load(gradient + k) - (real)step * (load(up + k) - load(down + k));
        store(gradient + k, g);
        update_argmax(&highest, g + load(rise_penalty + k));
        lowest = smaller(lowest, g + load(fall_penalty + k));
    }
    const ptrdiff_t top = segment->top = position_of(&highest);
    segment->highest = segment->size ? gradient[top] + rise_penalty[top] : -INFINITY;
    segment->lowest = -largest_lane(-lowest);
}

/* The variable whose fall, against the rise of `top`, gains about most: slope^2 / curvature. */
static ptrdiff_t best_partner(const Segment *segment, const void *row_up, double least_curvature) {
    const real *up = row_up, *gradient = segment->gradient;
    const real *fall_penalty = segment->fall_penalty, *diagonal = segment->diagonal;
    const real highest = (real)segment->highest, top_diagonal = diagonal[segment->top];
    const vector least = splat((real)least_curvature);
    ArgMax gain = empty_argmax();
    for (ptrdiff_t k = 0, size = segment->size; k < size; k += LANES) {
        const vector slope = highest - (load(gradient + k) + load(fall_penalty + k));
        const vector ascent = larger(slope, splat(0));
        const vector curvature = top_diagonal + load(diagonal + k) - 2 * load(up + k);
        update_argmax(&gain, ascent * ascent * rough_reciprocal(larger(curvature, least)));
    }
    return position_of(&gain);
}

/* The free variable that is nearest, in the kernel's space, to the one with this row; or -1. */
static ptrdiff_t nearest_free(const Segment *segment, const void *own_row) {
    const real *row = own_row, *diagonal = segment->diagonal;
    const real *rise_penalty = segment->rise_penalty, *fall_penalty = segment->fall_penalty;
    ArgMax nearness = empty_argmax();
    for (ptrdiff_t k = 0, size = segment->size; k < size; k += LANES) {
        const vector penalty = load(rise_penalty + k) - load(fall_penalty + k);
        update_argmax(&nearness, 2 * load(row + k) - load(diagonal + k) + penalty);
    }
    const ptrdiff_t nearest = position_of(&nearness);
    return rise_penalty[nearest] - fall_penalty[nearest] > -INFINITY ? nearest : -1;
}
