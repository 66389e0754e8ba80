# The order of coordinate steps. Every fit starts from one seed, so equal fits give equal models.

from libc.stdint cimport uint64_t


cdef inline void shuffle(Py_ssize_t* order, Py_ssize_t size, uint64_t* state) noexcept nogil:
    """Fisher-Yates, on the high bits of Knuth's 64-bit linear congruential generator."""
    cdef Py_ssize_t k, other
    for k in range(1, size):
        state[0] = state[0] * 6364136223846793005ULL + 1442695040888963407ULL
        other = <Py_ssize_t>((state[0] >> 32) * <uint64_t>(k + 1) >> 32)
        order[k], order[other] = order[other], order[k]
