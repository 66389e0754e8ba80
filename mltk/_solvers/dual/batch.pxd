cdef inline Py_ssize_t coef_row(
    const Py_ssize_t[:, ::1] pairs, Py_ssize_t pair, Py_ssize_t side
) noexcept nogil:
    """The row of `Model.coef` in which a pair's first (0) or second (1) class has its values.

    It is the other class's position among all classes but this one.
    """
    return pairs[pair, 1] - 1 if side == 0 else pairs[pair, 0]
