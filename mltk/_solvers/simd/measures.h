/* What one feature adds to the measure between two points. */
#ifndef MLTK_MEASURES_H
#define MLTK_MEASURES_H

#include <float.h>

#include "loops.h"
#include "vector.h"

/* Calls `loop` with the measure as a constant, so that each measure gets a loop of its own. */
#define FOR_MEASURE(measure, loop, ...)                       \
    if ((measure) == EUCLIDEAN) loop(EUCLIDEAN, __VA_ARGS__); \
    else FOR_TILE_MEASURE(measure, loop, __VA_ARGS__)

/* The same for tiles, which get the Euclidean distance from the product. */
#define FOR_TILE_MEASURE(measure, loop, ...)                 \
    switch (measure) {                                       \
        case MANHATTAN: loop(MANHATTAN, __VA_ARGS__); break; \
        case CHI2: loop(CHI2, __VA_ARGS__); break;           \
        default: loop(PRODUCT, __VA_ARGS__); break;          \
    }

/* Added to a denominator, so that 0 / 0 is 0. */
#define TINY BY_PRECISION(FLT_MIN, DBL_MIN)

INLINE vector measure_term(Measure measure, vector x, vector z) {
    if (measure == PRODUCT) return x * z;
    if (measure == EUCLIDEAN) return (x - z) * (x - z);
    if (measure == MANHATTAN) return absolute(x - z);
    return (x - z) * ((x - z) / (x + TINY + z));
}

/* (term(x, 0) + term(z, 0) - term(x, z)) / 2 for a distance, which is x * z for the Euclidean one.
 * It is zero where x or z is, so sparse rows can skip those features. */
INLINE vector overlap_term(Measure measure, vector x, vector z) {
    if (measure == CHI2) return (x + x) * (z / (x + TINY + z));
    if (measure != MANHATTAN) return x * z;
    const vector along_x = from_bits(bits_of(z) ^ (bits_of(x) & SIGN_BIT));
    return larger(splat(0), smaller(absolute(x), along_x));
}

#endif
