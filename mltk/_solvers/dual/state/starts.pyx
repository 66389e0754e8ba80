"""Feasible points to start from. One end of every variable's box must be zero."""

from libc.float cimport DBL_EPSILON
from libc.math cimport copysign, fabs, isfinite

from .variables cimport FREE, group_of

cdef double ROUNDING = 1e-13  # a variable this near to a bound is on it, or it would count as free
cdef double SMALL_AMOUNT = 1e-6  # one variable may absorb this share of the largest one
cdef double GOLDEN_RATIO = 0.6180339887498949

cdef enum:
    N_PRIORITIES = 5


cpdef void start_cold(Variables variables) noexcept nogil:
    """Fill whole boxes until the sums hold, spread over the data in case that is sorted."""
    cdef Py_ssize_t v, _k, stride = coprime_stride(variables.size)
    cdef double total, missing, carry, taken, rest
    cdef int group
    for v in range(variables.size):
        variables.move(v, 0)
    for group in range(variables.n_groups):
        total = missing = variables.sums[group]
        v, carry = 0, 0
        for _k in range(variables.size if total else 0):
            if group_of(variables.state[v]) == group:
                if not absorb(variables, v, missing, total):
                    break
                taken = variables.beta[v] + carry  # Kahan's summation
                rest = missing - taken
                missing, carry = rest, (rest - missing) + taken
            v += stride if v + stride < variables.size else stride - variables.size


cpdef void start_warm(Variables variables, double growth) noexcept nogil:
    """Start near the values in `beta`, which may be anything, from boxes `growth` times smaller."""
    cdef double[2] factors = [0, 0]
    cdef double value, bound
    cdef Py_ssize_t v
    cdef bint is_bounded = False
    cdef int group
    for v in range(variables.size):
        value, bound = variables.beta[v], variables.lower[v] + variables.upper[v]
        variables.beta[v] = value = value if value * copysign(1, bound) > 0 and bound != 0 else 0
        factors[group_of(variables.state[v])] += value
        is_bounded |= value != 0 and fabs(value) * max(1, growth) >= fabs(bound) * (1 - ROUNDING)
    for group in range(variables.n_groups):
        if variables.sums[0] or variables.sums[1]:
            factors[group] = variables.sums[group] / factors[group]
        else:  # with no variable at a bound, larger boxes would change nothing
            factors[group] = growth if is_bounded else 1
        if not isfinite(factors[group]):
            start_cold(variables)
            return
    for v in range(variables.size):
        value = variables.beta[v] * factors[group_of(variables.state[v])]
        bound = variables.lower[v] + variables.upper[v]
        value = bound if fabs(value) >= fabs(bound) * (1 - ROUNDING) else value
        if not isfinite(value):
            start_cold(variables)
            return
        variables.move(v, value)
    for group in range(variables.n_groups):
        restore_sum(variables, group)


cdef void restore_sum(Variables variables, int group) noexcept nogil:
    """Give a group its sum, changing bounded variables only if the free ones cannot do it."""
    cdef double largest = 0, missing = missing_sum(variables, group, &largest), opposed = 0
    cdef Py_ssize_t v
    cdef int priority
    if fabs(missing) <= DBL_EPSILON * largest:
        return
    # A large amount is spread over many variables. One alone would disturb the gradients near it.
    for v in range(variables.size):
        if priority_of(variables, v, group, missing) == 0:
            opposed += variables.beta[v]
    if SMALL_AMOUNT * largest < fabs(missing) < fabs(opposed):
        for v in range(variables.size):
            if priority_of(variables, v, group, missing) == 0:
                variables.move(v, variables.beta[v] * (1 + missing / opposed))
        missing = missing_sum(variables, group, &largest)
    cdef double whole = missing
    for priority in range(N_PRIORITIES):
        v = 0
        while missing and v < variables.size:
            if priority_of(variables, v, group, whole) == priority:
                missing = absorb(variables, v, missing, whole)
            v += 1


cdef inline int priority_of(
    Variables variables, Py_ssize_t v, int group, double amount
) noexcept nogil:
    """The order in which variables take an amount: free, bounded, zero; shrinking, growing."""
    if group_of(variables.state[v]) != group:
        return N_PRIORITIES
    if not variables.beta[v]:
        return N_PRIORITIES - 1
    return 2 * (variables.state[v] & FREE != FREE) + ((variables.beta[v] > 0) == (amount > 0))


cdef double absorb(
    Variables variables, Py_ssize_t v, double amount, double whole
) noexcept nogil:
    """Add as much of `amount` to v as fits, and return the rest unless that is only rounding."""
    if not amount:
        return 0
    cdef double bound = variables.upper[v] if amount > 0 else variables.lower[v]
    cdef double room = bound - variables.beta[v], negligible = ROUNDING * fabs(whole)
    if fabs(room) > fabs(amount) + negligible:
        variables.move(v, variables.beta[v] + amount)
        return 0
    variables.move(v, bound)
    return amount - room if fabs(amount) - fabs(room) > negligible else 0


cdef double missing_sum(Variables variables, int group, double* largest) noexcept nogil:
    """What a group lacks of its sum, by Neumaier's summation, and its largest variable."""
    cdef double total = variables.sums[group], correction = 0, term, rounded
    cdef Py_ssize_t v
    for v in range(variables.size):
        term = -variables.beta[v]
        if term and group_of(variables.state[v]) == group:
            rounded = total + term
            if fabs(total) >= fabs(term):
                correction += (total - rounded) + term
            else:
                correction += (term - rounded) + total
            total, largest[0] = rounded, max(largest[0], fabs(term))
    return total + correction


cdef Py_ssize_t coprime_stride(Py_ssize_t size) noexcept nogil:
    """A stride that visits each of `size` places once, evenly spread from the first steps on."""
    cdef Py_ssize_t stride = <Py_ssize_t>(GOLDEN_RATIO * size), a = 0, b
    while a != 1 and size > 1:
        stride += 1
        a, b = size, stride
        while b:
            a, b = b, a % b
    return stride
