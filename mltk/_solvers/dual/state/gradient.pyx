"""Keep g = linear - K @ beta up to date, and bound its rounding error."""

cimport cython
from libc.float cimport DBL_EPSILON
from libc.math cimport fabs, sqrt
from libc.string cimport memset

import numpy as np

from .active_set cimport Shrink
from ...kernels.kernel cimport Indices
from ...simd.dispatch cimport is_precise, loops_for, padded_width, unit_roundoff

# An estimate, not a bound: the roundings of a sum have random signs, so its error is rarely more
# than a few roundings of its terms. The bounds in error_bounds.py assume that all have one sign.
cdef double NOISE_ROUNDINGS = 4
cdef double ROW_ENTRIES = 8  # a product that sums no entries counts as so many for each row


cdef Indices without_repeats(Indices rows, Py_ssize_t* out) noexcept nogil:
    cdef Py_ssize_t k, size = 0
    for k in range(rows.size):
        out[size] = rows.items[k]
        size += k + 1 == rows.size or rows.items[k + 1] != rows.items[k]
    return Indices(out, size)


@cython.final
cdef class Gradient:
    """Updates, reconstruction and the certificate: three uses of one kernel-times-vector."""

    def __init__(self, ActiveSet active not None, Kernel kernel, Worker worker):
        self.variables, self.active = active.variables, active
        self.kernel, self.worker = kernel, worker
        cdef double[:, ::1] numbers = np.empty((4, self.variables.size))
        cdef Py_ssize_t[:, ::1] indices = np.empty((4, self.variables.size), dtype=np.intp)
        self.linear, self.base_beta, self.base_gradient = numbers[0], numbers[1], numbers[2]
        self.errors = numbers[3]
        self.has_relative_bounds = (relative := kernel.bounds.relative) is not None
        if self.has_relative_bounds:
            self.relative_roundoff, self.relative_floor, self.relative_factor = relative
        numbers = np.empty((2, (1 + self.has_relative_bounds) * self.variables.size))
        self.deltas, self.products = numbers[0], numbers[1]
        self.changed_rows, self.distinct_rows = indices[0], indices[1]
        self.inexact, self.inexact_rows = indices[2], indices[3]

    cdef void reset(self, bint precise, double harmless_error) noexcept nogil:
        """Queue the move from zero to the variables' start.

        Relative bounds slow a product by a few percent, and so wait until plain ones do harm.
        """
        cdef Py_ssize_t v
        self.kernel.reset(Indices(&self.variables.rows[0], self.variables.size))
        self.loops, self.shares_rows = loops_for(precise), False
        self.n_changes = self.n_inexact = 0
        self.work = self.n_entries = self.base_error = 0
        self.error_allowance = harmless_error
        self.squared_norm = self.largest_magnitude = 0
        for v in range(self.variables.size):
            self.linear[v] = self.base_gradient[v] = self.variables.gradient[v]
            self.base_beta[v] = self.errors[v] = 0
            self.shares_rows |= v > 0 and self.variables.rows[v] == self.variables.rows[v - 1]
            self.record_move(v, 0, self.variables.beta[v])

    def rebase(self, const double[::1] beta, const double[::1] product, double error):
        """Before the first update: work from a point whose K @ beta is known to within `error`."""
        cdef double squared_norm = self.squared_norm
        cdef Py_ssize_t v
        if not beta.shape[0] == product.shape[0] == self.variables.size:
            raise ValueError("A saved product needs one number per variable.")
        self.base_error, self.n_changes = error, 0
        for v in range(self.variables.size):
            self.base_beta[v] = beta[v]
            self.variables.gradient[v] = self.base_gradient[v] = self.linear[v] - product[v]
            self.record_move(v, beta[v], self.variables.beta[v])
        self.squared_norm = squared_norm

    cdef void record_move(self, Py_ssize_t v, double old, double new) noexcept nogil:
        """Queue a change for the next `update`."""
        if new == old:
            return
        cdef double magnitude = self.kernel.magnitude[self.variables.rows[v]]
        self.largest_magnitude = max(magnitude, self.largest_magnitude if self.n_changes else 0)
        self.squared_norm += ((new - old) * magnitude) * ((new + old) * magnitude)
        self._add_change(v, new - old)

    cpdef int update(self) except -1 nogil:
        """Bring the active gradients up to date with the queued changes."""
        if not self.n_changes:
            return 0
        return self._subtract_changes(&self.active.order[0], &self.active.rows[0], self.active.size)

    cpdef double objective(self) noexcept nogil:
        """linear'b - b'Kb / 2. All gradients must be up to date."""
        cdef double total = 0
        cdef Py_ssize_t v
        for v in range(self.variables.size):
            total += self.variables.beta[v] * (self.linear[v] + self.variables.gradient[v])
        return total / 2

    cdef void return_to_zero(self) noexcept nogil:
        """Give up the start."""
        cdef Py_ssize_t v
        for v in range(self.variables.size):
            self.variables.move(v, 0)
            self.variables.gradient[v] = self.base_gradient[v] = self.linear[v]
            self.base_beta[v] = self.errors[v] = 0
        self.base_error = self.squared_norm = self.largest_magnitude = 0
        self.n_changes = 0

    cpdef int reconstruct(self) except -1 nogil:
        """Bring each dropped gradient up to date with what changed since, and make all active."""
        cdef Py_ssize_t index, k, v
        cdef Shrink shrink
        for index in range(self.active.n_shrinks):
            shrink = self.active.shrinks[index]
            for k in range(shrink.snapshot, shrink.snapshot + shrink.first):
                v = self.active.saved_variables[k]
                self._add_change(v, self.variables.beta[v] - self.active.saved_values[k])
            self._subtract_changes(
                &self.active.order[shrink.first],
                &self.active.rows[shrink.first],
                shrink.stop - shrink.first,
            )
        self.active.restore()
        return 0

    cpdef void use_float64(self) noexcept nogil:
        """Switch precision for good. All variables must be active."""
        self.loops = loops_for(True)

    cpdef Py_ssize_t recompute_inexact(self, double negligible) except -1 nogil:
        """Recompute each gradient that its error could make an extreme; count them.

        A count of zero certifies the violation just measured. Call `use_float64` first.
        """
        cdef Py_ssize_t v
        cdef double error
        for v in range(self.variables.size):
            error = self.errors[v]
            if error > negligible and self.active.could_be_extreme(v, error):
                self._mark_inexact(v)
        return self._recompute()

    def recompute_all(self, double negligible):
        """Recompute each gradient whose error may not be negligible. Call `use_float64` first."""
        cdef Py_ssize_t v
        with nogil:
            for v in range(self.variables.size):
                if self.errors[v] > negligible:
                    self._mark_inexact(v)
            self._recompute()

    cdef double noise(self) noexcept nogil:
        """A few typical rounding errors of the gradients that moved last. Takes O(1) time."""
        cdef double typical = self.largest_magnitude * sqrt(max(0, self.squared_norm))
        cdef double level = max(fabs(self.active.middle(0)), fabs(self.active.middle(1)))
        return NOISE_ROUNDINGS * (unit_roundoff(self.loops) * typical + DBL_EPSILON / 2 * level)

    cdef double uncertainty(self) noexcept nogil:
        """How far the violation may be from the truth, even with fresh gradients.

        It is a few roundings of the sum of the terms' sizes, for the gradients that matter.
        """
        cdef Py_ssize_t v
        cdef double total = 0, largest = 0, error
        for v in range(self.variables.size):
            total += self.kernel.magnitude[self.variables.rows[v]] * fabs(self.variables.beta[v])
        total *= NOISE_ROUNDINGS * unit_roundoff(self.loops)
        for v in range(self.variables.size):
            error = self.kernel.magnitude[self.variables.rows[v]] * total
            if self.active.could_be_extreme(v, error):
                largest = max(largest, error)
        return max(largest, self.noise()) + 2 * self.base_error

    cdef void _mark_inexact(self, Py_ssize_t v) noexcept nogil:
        """Queue a gradient for `_recompute`."""
        self.inexact[self.n_inexact] = v
        self.inexact_rows[self.n_inexact] = self.variables.rows[v]
        self.variables.gradient[v] = self.base_gradient[v]
        self.n_inexact += 1

    cdef Py_ssize_t _recompute(self) except -1 nogil:
        cdef Py_ssize_t v, count = self.n_inexact
        if count:
            for v in range(self.variables.size):
                self._add_change(v, self.variables.beta[v] - self.base_beta[v])
            self._subtract_changes(&self.inexact[0], &self.inexact_rows[0], count)
        for v in range(count):
            self.errors[self.inexact[v]] = 0
        self.n_inexact = 0
        return count

    cdef void _add_change(self, Py_ssize_t v, double delta) noexcept nogil:
        """Queue a change. Neighbours that share a row, as in regression, become one."""
        if self.n_changes and self.changed_rows[self.n_changes - 1] == self.variables.rows[v]:
            self.n_changes -= 1
            delta += self.deltas[self.n_changes]
        if delta != 0:
            self.changed_rows[self.n_changes] = self.variables.rows[v]
            self.deltas[self.n_changes] = delta
            self.n_changes += 1

    cdef void add_plain_errors(self) noexcept nogil:
        """Take the queued changes as applied to the active gradients by other means."""
        cdef double error = self._plain_error()
        cdef Py_ssize_t k
        for k in range(self.active.size):
            self.errors[self.active.order[k]] += error * self.kernel.roundoff[self.active.rows[k]]
        self.n_changes = 0

    cdef double _plain_error(self) noexcept nogil:
        """What the queued changes add to a gradient's error, per unit of its `roundoff`."""
        cdef double total = 0
        cdef Py_ssize_t k
        for k in range(self.n_changes):
            total += self.kernel.magnitude[self.changed_rows[k]] * fabs(self.deltas[k])
        return unit_roundoff(self.loops) * total

    cdef double _weigh_changes(self) noexcept nogil:
        """Append the row of weights whose product gives the `RelativeBounds`; return its sum."""
        cdef double weight, total = 0
        cdef Py_ssize_t k
        for k in range(self.n_changes):
            weight = self.relative_factor[self.changed_rows[k]] * fabs(self.deltas[k])
            self.deltas[self.n_changes + k], total = weight, total + weight
        return total

    cdef int _subtract_changes(
        self, const Py_ssize_t* variables, const Py_ssize_t* rows, Py_ssize_t size
    ) except -1 nogil:
        """Apply the queued changes to these gradients, and add to the bounds on their errors."""
        cdef Indices changed = Indices(&self.changed_rows[0], self.n_changes)
        cdef Indices targets = Indices(rows, size)
        cdef double plain = self._plain_error(), unit = unit_roundoff(self.loops), error
        if size:  # the first row stands for all
            self.error_allowance -= plain * self.kernel.roundoff[rows[0]]
        cdef bint is_relative = (
            self.has_relative_bounds and self.error_allowance < 0 and not is_precise(self.loops)
        )
        cdef double total_weight = self._weigh_changes() if is_relative else 0
        cdef Py_ssize_t k, n_outputs = 1 + is_relative, place = -n_outputs
        if self.shares_rows:
            targets = without_repeats(targets, &self.distinct_rows[0])
        self.n_changes = 0
        self.work += self.kernel.product_work(targets.size, padded_width(self.loops, changed.size))
        if self.kernel.sums_entries:
            self.n_entries += <double>targets.size * changed.size
        else:
            self.n_entries += ROW_ENTRIES * (targets.size + changed.size)
        memset(&self.products[0], 0, n_outputs * targets.size * sizeof(double))
        self.kernel.accumulate(
            self.worker, self.loops, targets, changed, &self.deltas[0], n_outputs, &self.products[0]
        )
        for k in range(size):
            place += n_outputs * (not (self.shares_rows and k > 0 and rows[k] == rows[k - 1]))
            self.variables.gradient[variables[k]] -= self.products[place]
            error = plain * self.kernel.roundoff[rows[k]]
            if is_relative:
                error = min(error, unit * (
                    self.relative_roundoff[rows[k]] * self.products[place + 1]
                    + self.relative_floor[rows[k]] * total_weight
                ))
            self.errors[variables[k]] += error
        return 0
