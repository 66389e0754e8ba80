from .block cimport Block
from .momentum cimport Momentum
from .newton cimport Newton


cdef Py_ssize_t optimise(
    Block block, Momentum momentum, Newton newton, double goal, Py_ssize_t max_steps
) except -1 nogil
cdef double relaxation_after(Py_ssize_t n_steps, Py_ssize_t n_changed) noexcept nogil
