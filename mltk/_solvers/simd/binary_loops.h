/* The kernel values of a binary row against a panel. Each distance is a count that fits in a byte,
 * so one addition of vectors serves sizeof(vector) columns. */
#include "functions.h"

enum { WORD_BYTES = sizeof(word), GROUP = HALF_TILE_VECTORS };

#if VECTOR_BYTES == 64
/* Entry (index mod BINARY_POWERS) of a table, in each lane. */
INLINE vector look_up(const real *table, bits index) {
#if defined(__AVX512F__) && REAL_BITS == 32
    return _mm512_permutexvar_ps((__m512i)index, load(table));
#elif defined(__AVX512F__)
    return _mm512_permutex2var_pd(load(table), (__m512i)index, load(table + LANES));
#else
    vector found = splat(0);
    EACH_LANE(lane) found[lane] = table[index[lane] % BINARY_POWERS];
    return found;
#endif
}

/* The values for the lowest GROUP bytes of each word, as products of one power per half byte. */
INLINE void binary_values(const BinaryPanel *panel, bits distances, vector *values) {
    const real *low = panel->powers, *high = low + BINARY_POWERS;
    EACH(v, GROUP) {
        values[v] = look_up(low, distances >> 8 * v) * look_up(high, distances >> (8 * v + 4));
    }
}
#else
/* Narrower vectors cannot hold the table, so the distances become arguments. */
INLINE void binary_values(const BinaryPanel *panel, bits distances, vector *values) {
    /* An integer written into the lowest bits of this number is added to it. */
    const vector base = splat((real)((word)1 << FRACTION_BITS));
    real arguments[GROUP * LANES];
    EACH(v, GROUP) {
        const vector distance = from_bits((distances >> 8 * v & 255) | bits_of(base)) - base;
        store(arguments + v * LANES, distance * (real)panel->exponent);
    }
    evaluate(EXP2, 0, arguments, values);
}
#endif

INLINE void count_vectors(int n_vectors, const BinaryPanel *panel, const int *features,
                          ptrdiff_t size, bits *distances) {
    const real *words = panel->words;
    const word in_every_byte = (word)-1 / 255;
    bits counts[BINARY_VECTORS];
    EACH(v, n_vectors) counts[v] = bits_of(load(words + v * LANES)) + (word)size * in_every_byte;
    for (ptrdiff_t k = 0; k < size; k++) {
        const real *shared = words + (ptrdiff_t)panel->lines[features[k]] * n_vectors * LANES;
        EACH(v, n_vectors) counts[v] -= bits_of(load(shared + (n_vectors + v) * LANES));
    }
    EACH(v, n_vectors) distances[v] = counts[v];
}

/* |x| + |z| - 2 |x and z|. No byte goes below zero, so none borrows from its neighbour. */
INLINE void count_distances(const BinaryPanel *panel, const int *features, ptrdiff_t size,
                            bits *distances) {
    switch (panel->n_vectors) {
        case 1: count_vectors(1, panel, features, size, distances); break;
        case 2: count_vectors(2, panel, features, size, distances); break;
        case 4: count_vectors(4, panel, features, size, distances); break;
        default: count_vectors(BINARY_VECTORS, panel, features, size, distances); break;
    }
}

/* The distances whose lowest bytes are those of the GROUP vectors from `column` on. */
INLINE bits distances_at(const bits *distances, size_t column) {
    return distances[column / LANES / WORD_BYTES] >> 8 * (column / LANES % WORD_BYTES);
}

/* `next` is where a later call will write. */
static void store_binary(const BinaryPanel *shared, const int *features, ptrdiff_t size,
                         void *out, const void *next) {
    const BinaryPanel panel = *shared;
    bits distances[BINARY_VECTORS];
    count_distances(&panel, features, size, distances);
    for (ptrdiff_t column = 0; column < panel.width; column += GROUP * LANES) {
        vector values[GROUP];
        binary_values(&panel, distances_at(distances, column), values);
        EACH(v, GROUP) prefetch_to_write((const real *)next + column + v * LANES);
        EACH(v, GROUP) store((real *)out + column + v * LANES, values[v]);
    }
}

static double weigh_binary(const BinaryPanel *panel, const int *features, ptrdiff_t size,
                           const void *weights) {
    bits distances[BINARY_VECTORS];
    vector sums[GROUP];
    count_distances(panel, features, size, distances);
    EACH(v, GROUP) sums[v] = splat(0);
    for (ptrdiff_t column = 0; column < panel->width; column += GROUP * LANES) {
        vector values[GROUP];
        binary_values(panel, distances_at(distances, column), values);
        EACH(v, GROUP) sums[v] += values[v] * load((const real *)weights + column + v * LANES);
    }
    return sum_of_lanes((sums[0] + sums[1]) + (sums[2] + sums[3]));
}
