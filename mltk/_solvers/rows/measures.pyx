"""Measure a few rows against many, as they are stored and without the set-up of tiles.

The work follows the stored values. It does not grow with the columns that sparse rows leave empty.
"""

from libc.limits cimport INT_MAX
from libc.math cimport fabs
from libc.stdint cimport uint32_t

import numpy as np

from ..simd.dispatch cimport EUCLIDEAN, PRODUCT, Measure, loops_for
from .views cimport (
    Matrix,
    Row,
    distance_term,
    feature_at,
    measure_named,
    merged_measure,
    row_of,
    view_of,
)

from .sparse import without_unused_features
from .views import distances_from_constant

cdef enum:
    SLOTS_PER_VALUE = 64     # so few slots are taken that nearly every search ends at the first
    EMPTY = -1

cdef struct Lookup:          # one row's values, by feature
    double* values
    int* features            # a hash table with linear probing, or NULL if `values` is dense
    uint32_t mask


def measures_between(X, Z, str name):
    """A `KernelDefinition.measure` between a few rows X and the rows of Z."""
    if name == "tanimoto":
        products = measures_between(X, Z, "product")
        norms, other_norms = [distances_from_constant(each, 0, "distance") for each in (X, Z)]
        unions = norms[:, None] + other_norms - products
        unions[np.isinf(unions)] = np.nan  # dividing would hide the overflow
        return np.divide(products, unions, out=np.ones_like(unions), where=unions != 0)
    if X.shape[1] > INT_MAX:  # a `Row` numbers its features with ints
        X, Z = without_unused_features(X, Z)
    cdef list owners = []
    cdef Matrix targets = view_of(X, owners), sources = view_of(Z, owners)
    if targets.n_features != sources.n_features:
        raise ValueError("The two sets of points differ in their number of features.")
    result = np.empty((targets.n_rows, sources.n_rows))
    cdef double[:, ::1] out = result
    cdef Lookup lookup = empty_lookup(&targets, X.size + Z.size, owners)
    cdef Measure measure = measure_named(name)
    cdef Py_ssize_t i, j
    cdef double norm
    cdef Row x
    with nogil:
        for i in range(targets.n_rows):
            x = row_of(&targets, i)
            enter(lookup, x)
            norm = loops_for(True).measure_from_constant(measure, x.values, 0, x.size)
            for j in range(sources.n_rows):
                if measure == PRODUCT:
                    out[i, j] = dot(lookup, row_of(&sources, j))
                else:
                    out[i, j] = distance(measure, lookup, norm, x, row_of(&sources, j))
            erase(lookup, x)
    return result


cdef Lookup empty_lookup(const Matrix* rows, Py_ssize_t n_stored, list owners) except *:
    """Room for any of the rows. It is dense if that takes little more than the stored values."""
    cdef Py_ssize_t i, longest = 1, n_slots = 1
    for i in range(rows.n_rows):
        longest = max(longest, row_of(rows, i).size)
    while n_slots < SLOTS_PER_VALUE * longest:
        n_slots *= 2
    cdef bint is_dense = rows.n_features <= max(n_slots, n_stored)
    cdef double[::1] values = np.zeros(rows.n_features + 1 if is_dense else n_slots)
    owners.append(values)
    if is_dense:
        return Lookup(&values[0], NULL, 0)
    cdef int[::1] features = np.full(n_slots, EMPTY, dtype=np.intc)
    owners.append(features)
    return Lookup(&values[0], &features[0], <uint32_t>(n_slots - 1))


cdef inline Py_ssize_t slot_of(Lookup lookup, int feature) noexcept nogil:
    """Where the feature's value is, or else an empty slot, which holds zero."""
    if lookup.features == NULL:
        return feature
    cdef uint32_t slot = <uint32_t>feature * 2654435769U  # 2^32 over the golden ratio
    slot = (slot ^ slot >> 16) & lookup.mask
    while lookup.features[slot] != EMPTY and lookup.features[slot] != feature:
        slot = (slot + 1) & lookup.mask
    return slot


cdef void enter(Lookup lookup, Row x) noexcept nogil:
    cdef Py_ssize_t k, slot
    for k in range(x.size):
        slot = slot_of(lookup, <int>feature_at(x, k))
        lookup.values[slot] = x.values[k]
        if lookup.features != NULL:
            lookup.features[slot] = x.features[k]


cdef void erase(Lookup lookup, Row x) noexcept nogil:
    """Undo `enter`. Going backwards leaves no gap in the search for an earlier feature."""
    cdef Py_ssize_t k, slot
    for k in reversed(range(x.size)):
        slot = slot_of(lookup, <int>feature_at(x, k))
        lookup.values[slot] = 0
        if lookup.features != NULL:
            lookup.features[slot] = EMPTY


cdef inline double dot(Lookup x, Row z) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t k
    if z.features == NULL:
        return loops_for(True).dot(x.values, z.values, z.size)
    for k in range(z.size):
        total += x.values[slot_of(x, z.features[k])] * z.values[k]
    return total


cdef inline double distance(
    Measure measure, Lookup x, double norm, Row stored_x, Row z
) noexcept nogil:
    """`norm` is the distance of x from zero."""
    cdef double shared = 0, total = 0, value
    cdef Py_ssize_t k
    if z.features == NULL and measure == EUCLIDEAN:
        return loops_for(True).squared_distance(x.values, z.values, z.size)
    if z.features == NULL:
        return loops_for(True).measure_rows(measure, x.values, z.values, z.size)
    for k in range(z.size):
        value = x.values[slot_of(x, z.features[k])]
        shared += value * value if measure == EUCLIDEAN else fabs(value)
        total += distance_term(measure, value, z.values[k], 1)
    total += norm - shared
    if 100 * total > norm:
        return total
    return merged_measure(measure, stored_x, z, 1)  # the sum above has cancelled
