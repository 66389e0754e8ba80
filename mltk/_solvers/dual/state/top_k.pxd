# The highest scores of a stream, in one pass and with room for twice as many.

cdef struct Candidate:
    double score
    Py_ssize_t variable

cdef struct TopK:
    Candidate* items
    Py_ssize_t size, quota
    double cutoff                   # a new score must exceed this


cdef inline Py_ssize_t partition(
    Candidate* items, Py_ssize_t low, Py_ssize_t high, double pivot, bint takes_equal
) noexcept nogil:
    """Move the scores above the pivot to the front, and return where they end. It has no branch."""
    cdef Candidate item
    cdef Py_ssize_t k
    for k in range(low, high):
        item = items[k]
        items[k] = items[low]
        items[low] = item
        low += item.score >= pivot if takes_equal else item.score > pivot
    return low


cdef inline void keep_top_scores(TopK* top) noexcept nogil:
    """Cut the list to its quota, by quickselect, and raise the cutoff to the last kept."""
    cdef Py_ssize_t low = 0, high = top.size, above
    if top.size <= top.quota:
        return
    while low < top.quota:
        top.cutoff = top.items[low + (high - low) // 2].score
        above = partition(top.items, low, high, top.cutoff, False)
        if above >= top.quota:
            high = above
        else:
            low = partition(top.items, above, high, top.cutoff, True)
    top.size = top.quota


cdef inline void offer(TopK* top, Py_ssize_t v, double score) noexcept nogil:
    top.items[top.size] = Candidate(score, v)
    top.size += score > top.cutoff
    if top.size == 2 * top.quota:
        keep_top_scores(top)
