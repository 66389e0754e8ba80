/* The two passes over a block that one SMO step makes. */
#include <math.h>

#include "loops.h"
#include "vector.h"

/* The running maximum of each lane and where it was. Positions are reals: blocks are small. */
typedef struct {
    vector value, position, cursor;
} Leader;

INLINE Leader no_leader(void) { return (Leader){splat(-INFINITY), splat(0), lane_numbers()}; }

INLINE void challenge(Leader *leader, vector value) {
    /* The cursor only grows, so taking the larger position is a select. */
    const vector improved = keep_where(exceeds(value, leader->value), leader->cursor);
    leader->position = larger(leader->position, improved);
    leader->value = larger(leader->value, value);
    leader->cursor += (real)LANES;
}

/* The first position that holds `best`, so that ties end alike at every vector width. */
INLINE ptrdiff_t position_of(const Leader *leader, real best) {
    const vector beaten = keep_where(exceeds(splat(best), leader->value), splat(INFINITY));
    return (ptrdiff_t)-largest_lane(-(leader->position + beaten));
}

/* gradient -= step * (row_up - row_down), and the new extremes. */
static void move_gradient(Segment *segment, const void *row_up, const void *row_down,
                          double step) {
    const real *up = row_up, *down = row_down;
    const real *rise_penalty = segment->rise_penalty, *fall_penalty = segment->fall_penalty;
    real *gradient = segment->gradient;
    Leader highest = no_leader();
    vector lowest = splat(INFINITY);
    for (ptrdiff_t k = 0, size = segment->size; k < size; k += LANES) {
        const vector g = load(gradient + k) - (real)step * (load(up + k) - load(down + k));
        store(gradient + k, g);
        challenge(&highest, g + load(rise_penalty + k));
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
    Leader gain = no_leader();
    for (ptrdiff_t k = 0, size = segment->size; k < size; k += LANES) {
        const vector slope = highest - (load(gradient + k) + load(fall_penalty + k));
        const vector ascent = larger(slope, splat(0));
        const vector curvature = top_diagonal + load(diagonal + k) - 2 * load(up + k);
        challenge(&gain, ascent * ascent / larger(curvature, splat((real)least_curvature)));
    }
    return position_of(&gain, largest_lane(gain.value));
}
