"""A start for the nu forms, whose sums must hold from the first round.

The first gradient takes one kernel column per non-zero variable, wherever those are. Taken in
stages, the same columns also show which boxes to fill next, so that most stay filled.
"""

from libc.math cimport INFINITY

from ...parallel.memory cimport WorkArea, release, reserve
from ...simd.dispatch cimport round_up
from .starts cimport absorb, missing_sum
from .top_k cimport Candidate, TopK, keep_top_scores, offer
from .variables cimport CAN_FALL, CAN_RISE, MAX_GROUPS, SECOND_GROUP, group_of

cdef enum:
    STAGE_STEP = 64          # whole tiles, so that little of a stage is padding
    LEAST_STAGES = 3
    MOST_STAGES = 32         # more would choose better, but each takes a pass over the variables


cdef int rebuild_greedily(Gradient gradient) except -1 nogil:
    """Before the first update: replace a large cold start by one that is filled in stages."""
    cdef Py_ssize_t[MAX_GROUPS] counts = [0, 0]
    cdef Py_ssize_t v
    for v in range(gradient.variables.size):
        counts[group_of(gradient.variables.state[v])] += gradient.variables.beta[v] != 0
    cdef Py_ssize_t total = counts[0] + counts[1]
    if total < LEAST_STAGES * STAGE_STEP:
        return 0
    cdef Py_ssize_t size = round_up(1 + total // MOST_STAGES, STAGE_STEP)
    cdef Py_ssize_t second = min(size - 1, (size * counts[1] + total - 1) // total)
    cdef Py_ssize_t[MAX_GROUPS] quotas = [size - second, max(1, second)]
    cdef double[MAX_GROUPS] missing = [gradient.variables.sums[0], gradient.variables.sums[1]]
    cdef WorkArea area = WorkArea(NULL, 0)
    cdef Candidate* room = <Candidate*>reserve(&area, 2 * size * sizeof(Candidate))
    cdef int group
    gradient.return_to_zero()
    try:
        while missing[0] or missing[1]:
            for group in range(MAX_GROUPS):
                if missing[group]:
                    missing[group] = fill_best(gradient, group, room, quotas[group])
            gradient.update()
    finally:
        release(&area)
    return 0


cdef double fill_best(
    Gradient gradient, int group, Candidate* room, Py_ssize_t quota
) noexcept nogil:
    """Fill the group's empty boxes that gain most, and return what its sum still lacks."""
    cdef Py_ssize_t k, v
    cdef double total = gradient.variables.sums[group], sign = 1 if total > 0 else -1, largest = 0
    cdef double missing = missing_sum(gradient.variables, group, &largest)
    cdef int empty = group * SECOND_GROUP + (CAN_RISE if total > 0 else CAN_FALL)
    cdef TopK best = TopK(room, 0, quota, -INFINITY)
    for v in range(gradient.variables.size):
        if gradient.variables.state[v] == empty:
            offer(&best, v, sign * gradient.variables.gradient[v])
    keep_top_scores(&best)
    for k in range(best.size):
        v = best.items[k].variable
        missing = absorb(gradient.variables, v, missing, total)
        gradient.record_move(v, 0, gradient.variables.beta[v])
    return missing if best.size else 0
