# The highest scores of a stream, in one pass and with room for twice as many.

cdef struct Candidate:
    double score
    Py_ssize_t variable

cdef struct TopK:
    Candidate* items
    Py_ssize_t size, quota
    double cutoff                   # a new score must exceed this


cdef inline void keep_top_scores(TopK* top) noexcept nogil:
    """Cut the list to its quota, by quickselect, and raise the cutoff to the last kept."""
    cdef Candidate* items = top.items
    cdef Py_ssize_t low = 0, high = top.size - 1, last = top.quota - 1, i, j
    cdef double pivot
    if top.size <= top.quota:
        return
    while low < high:
        pivot, i, j = items[low + (high - low) // 2].score, low, high
        while i <= j:
            while items[i].score > pivot:
                i += 1
            while items[j].score < pivot:
                j -= 1
            if i <= j:
                items[i], items[j] = items[j], items[i]
                i, j = i + 1, j - 1
        if last >= i:
            low = i
        elif last <= j:
            high = j
        else:
            break
    top.size, top.cutoff = top.quota, items[last].score


cdef inline void offer(TopK* top, Py_ssize_t v, double score) noexcept nogil:
    if score > top.cutoff:
        top.items[top.size] = Candidate(score, v)
        top.size += 1
        if top.size == 2 * top.quota:
            keep_top_scores(top)
