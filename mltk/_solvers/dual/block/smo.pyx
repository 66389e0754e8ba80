"""Sequential minimal optimisation on one dense block of the kernel.

Each step raises the variable with the highest gradient and lowers the partner that promises the
largest gain, by the second-order rule of Fan, Chen and Lin (JMLR 6, 2005).
"""

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, fabs

from .block cimport group_at, move_gradients, place, violation_of
from ...simd.dispatch cimport Segment, is_precise, real, unit_roundoff

from ... import costs

cdef double STEP_WORK = costs.SMO_STEP, MEMBER_WORK = costs.SMO_MEMBER
cdef Py_ssize_t LEAST_FOR_MOMENTUM = 192  # in a smaller block, Newton steps are cheap
cdef Py_ssize_t RUNS_PER_MEMBER = 6  # with momentum, so many runs make one step per member

cdef double MOST_RELAXATION = 1.25  # more than this slows smooth kernels on noisy labels
cdef double DIRECT_STEPS = 0.55  # steps per moved variable are 0.5 if each moves only once


cdef double relaxation_after(Py_ssize_t n_steps, Py_ssize_t n_changed) noexcept nogil:
    """The factor on the next block's steps. Where they zigzag, going past the best point helps."""
    return min(MOST_RELAXATION, 1 + 1.5 * max(0, n_steps / (n_changed + 1.0) - DIRECT_STEPS))


cdef inline double step_pair(
    Block block, Py_ssize_t up, Py_ssize_t down, double least_curvature, real* matrix
) noexcept nogil:
    """Move along e_up - e_down, to the best point or a little past it, and return how far."""
    cdef const real* gradient = <const real*>block.local_gradient
    cdef const real* diagonal = <const real*>block.diagonal
    cdef double slope = block.unit * (<double>gradient[up] - gradient[down])
    cdef double curvature = max(
        <double>diagonal[up] + diagonal[down] - 2.0 * matrix[up * block.stride + down],
        least_curvature,
    )
    cdef double upper = block.upper[up], lower = block.lower[down]
    cdef double room_up = upper - block.beta[up], room_down = block.beta[down] - lower
    cdef double step = min(block.relaxation * slope / curvature, room_up, room_down)
    # A variable that ends within rounding of its bound lands on it, or it would count as free.
    cdef double reach = step + 2 * DBL_EPSILON * max(fabs(block.beta[up]), fabs(block.beta[down]))
    cdef double raised = upper if room_up <= reach else block.beta[up] + step
    cdef double lowered = lower if room_down <= reach else block.beta[down] - step
    # Millions of roundings would move the group's sum, so each step corrects the earlier ones.
    cdef double* excess = &block.excess[group_at(block, up)]
    if lowered != lower and lower < lowered - excess[0] < block.beta[down]:
        lowered -= excess[0]
    excess[0] += (raised - block.beta[up]) + (lowered - block.beta[down])
    place(block, up, raised, matrix)
    place(block, down, lowered, matrix)
    block.gain += step * (slope - step * curvature / 2)
    return step


cdef Py_ssize_t take_steps(
    Block block, double goal, Py_ssize_t max_steps, real* matrix
) noexcept nogil:
    cdef Py_ssize_t group = move_gradients(block, matrix, matrix, 0), n_steps = 0, first, up, down
    cdef Segment* segment = &block.segments[group]
    cdef double least_curvature, step
    cdef const real* gradient = <const real*>block.local_gradient
    cdef real* row_up
    while violation_of(segment) * block.unit > goal and n_steps < max_steps:
        first = block.firsts[group]
        up = first + segment.top
        row_up = matrix + up * block.stride
        # Curvature below the rounding of the kernel, negative included, becomes tiny and positive.
        least_curvature = unit_roundoff(block.loops) * fabs(row_up[up]) + (
            1e-24 if real is float else 1e-280
        )
        down = first + block.loops.best_partner(segment, row_up + first, least_curvature)
        if (<real*>block.fall_penalty)[down] == INFINITY or gradient[down] > gradient[up]:
            break  # every gain underflowed
        step = step_pair(block, up, down, least_curvature, matrix)
        group = move_gradients(block, row_up, matrix + down * block.stride, step)
        segment = &block.segments[group]
        n_steps += 1
    return n_steps


cdef Py_ssize_t optimise(
    Block block, Momentum momentum, Newton newton, double goal, Py_ssize_t max_steps
) except -1 nogil:
    """Lower the block's violation to `goal`, and count the SMO steps.

    They come in runs. A run that misses the goal is followed by an extrapolation, if the block is
    large and past its first run, and by a Newton step, if that is worth its cost.
    """
    cdef bint extrapolates = False, has_direction = False
    cdef Py_ssize_t n_steps = 0, run = block.size, taken
    cdef double gain, work
    while True:
        if block.size >= LEAST_FOR_MOMENTUM:
            run = block.size // (RUNS_PER_MEMBER if extrapolates else 2)
        run, gain = min(run, max_steps - n_steps), block.gain
        if extrapolates:
            momentum.begin_run(not has_direction)
        if is_precise(block.loops):
            taken = take_steps(block, goal, run, <double*>block.matrix)
        else:
            taken = take_steps(block, goal, run, <float*>block.matrix)
        work = <double>taken * (STEP_WORK + MEMBER_WORK * block.size)
        block.work += work
        block.n_reads += 2.0 * taken * block.size
        n_steps += taken
        if taken < run or n_steps == max_steps:
            return n_steps
        if extrapolates:
            momentum.extrapolate()
        has_direction = not newton.step_if_worthwhile(work, block.gain - gain) and extrapolates
        extrapolates = block.size >= LEAST_FOR_MOMENTUM
