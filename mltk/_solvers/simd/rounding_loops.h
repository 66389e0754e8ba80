/* Round rows to the integers of integer_loops.h, and turn their sums back into numbers. */
#include <math.h>

#include "loops.h"
#include "vector.h"

/* The least unit in which a row fits into 16 bits, and any band's dot product into 32. By
 * Cauchy-Schwarz the latter needs a norm under 46,340, of which rounding may add 6.
 * The row is padded with zeros to whole bands. */
static double least_step(const void *x, ptrdiff_t size) {
    vector sizes = splat(0);
    real most_squares = 0;
    for (ptrdiff_t band = 0; band < size; band += 2 * BAND_WORDS) {
        vector squares = splat(0);
        for (ptrdiff_t k = band; k < band + 2 * BAND_WORDS; k += LANES) {
            const vector values = load((const real *)x + k);
            squares += values * values;
            sizes = larger(sizes, absolute(values));
        }
        const real total = sum_of_lanes(squares);
        most_squares = total > most_squares ? total : most_squares;
    }
    const double by_size = largest_lane(sizes) / 32700.0, by_norm = sqrt(most_squares) / 46300;
    return by_size > by_norm ? by_size : by_norm;
}

/* Overwrite x with the integers nearest to x / step, and copy them to `out` as uint8 or int16.
 * x is padded with zeros to whole vectors. */
static Rounding round_row(void *x, ptrdiff_t size, double step, int n_bits, void *out) {
    const real rounder = (real)BY_PRECISION(0x1.8p23, 0x1.8p52), inverse = (real)(1 / step);
    real *restrict values = x;
    vector sums = splat(0), squares = splat(0), errors = splat(0);
    for (ptrdiff_t k = 0; k < size; k += LANES) {
        const vector exact = load(values + k) * inverse, rounded = (exact + rounder) - rounder;
        sums += rounded;
        squares += rounded * rounded;
        errors += (exact - rounded) * (exact - rounded);
        store(values + k, rounded);
    }
    if (n_bits == 8) {
        for (ptrdiff_t k = 0; k < size; k++) ((uint8_t *)out)[k] = (uint8_t)(int32_t)values[k];
    } else {
        for (ptrdiff_t k = 0; k < size; k++) ((int16_t *)out)[k] = (int16_t)(int32_t)values[k];
    }
    return (Rounding){sum_of_lanes(sums), sum_of_lanes(squares), sum_of_lanes(errors)};
}

/* out = scale * integers, which are int32. */
static void scale_integers(void *out, const void *integers, ptrdiff_t size, double scale) {
    for (ptrdiff_t k = 0; k < size; k++) {
        ((real *)out)[k] = (real)scale * (real)((const int32_t *)integers)[k];
    }
}
