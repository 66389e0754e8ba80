/* The two passes over a block that one SMO step makes. */
#include <math.h>

#include "loops.h"
#include "vector.h"

/* The running maximum of each lane and where it was. Positions are reals: blocks are small. */
typedef struct {
    vector value, position, cursor;
} ArgMax;

INLINE ArgMax empty_argmax(void) { return (ArgMax){splat(-INFINITY), splat(0), lane_numbers()}; }

INLINE void update_argmax(ArgMax *argmax, vector value) {
    /* The cursor only grows, so taking the larger position is a select. */
    const vector improved = keep_where(exceeds(value, argmax->value), argmax->cursor);
    argmax->position = larger(argmax->position, improved);
    argmax->value = larger(argmax->value, value);
    argmax->cursor += (real)LANES;
}

/* The first position that holds `best`, so that ties end alike at every vector width. */
INLINE ptrdiff_t position_of(const ArgMax *argmax, real best) {
    const vector beaten = keep_where(exceeds(splat(best), argmax->value), splat(INFINITY));
    return (ptrdiff_t)-largest_lane(-(argmax->position + beaten));
}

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
    const real best = largest_lane(highest.value);
    segment->highest = best;
    segment->top = position_of(&highest, best);
    segment->lowest = -largest_lane(-lowest);
}

/* The variable whose fall, against the rise of `top`, gains most: slope^2 / curvature. */
static ptrdiff_t best_partner(const Segment *segment, const void *row_up, double least_curvature) {
    const real *up = row_up, *gradient = segment->gradient;
    const real *fall_penalty = segment->fall_penalty, *diagonal = segment->diagonal;
    const real highest = (real)segment->highest, top_diagonal = diagonal[segment->top];
    ArgMax gain = empty_argmax();
    for (ptrdiff_t k = 0, size = segment->size; k < size; k += LANES) {
        const vector slope = highest - (load(gradient + k) + load(fall_penalty + k));
        const vector ascent = larger(slope, splat(0));
        const vector curvature = top_diagonal + load(diagonal + k) - 2 * load(up + k);
        update_argmax(&gain, ascent * ascent / larger(curvature, splat((real)least_curvature)));
    }
    return position_of(&gain, largest_lane(gain.value));
}
