/* Compare a square matrix with its transpose, at about the speed of reading it once. */
#include "loops.h"
#include "vector.h"

/* Copy a rectangle into rows of MIRROR_SIDE, with zeros up to whole squares of vectors. Raise
 * largest[r] to the largest size in row r. Return zeros, or NaN if any entry is not finite. */
INLINE vector copy_rectangle(const real *from, ptrdiff_t stride, ptrdiff_t n_rows,
                             ptrdiff_t n_columns, real *largest, real *out) {
    vector zeros = splat(0);
    for (ptrdiff_t r = 0; r < n_rows; r++, from += stride, out += MIRROR_SIDE) {
        vector sizes = splat(largest[r]), row_zeros = splat(0);
        for (ptrdiff_t c = 0; c < n_columns; c += LANES) {
            const vector entries = load_part(from + c, n_columns - c);
            PREFETCH(from + c + (r + 4 < n_rows ? 4 * stride : 0));
            sizes = larger(sizes, absolute(entries));
            row_zeros = from_bits(bits_of(row_zeros) | bits_of(entries - entries));
            store(out + c, entries);
        }
        largest[r] = largest_lane(sizes);
        zeros += row_zeros;
    }
    memset(out, 0, (LANES - 1 - (n_rows - 1) % LANES) * MIRROR_SIDE * sizeof(real));
    return zeros;
}

/* The largest difference between mirrored entries, or NaN if any is not finite. `largest` has an
 * entry per row of the matrix, and `room` holds two squares of MIRROR_SIDE. */
static double compare_mirror(const Mirror *mirror, void *largest, void *room) {
    const Mirror m = *mirror;
    const real *matrix = m.matrix;
    real *upper = room, *lower = upper + MIRROR_SIDE * MIRROR_SIDE;
    vector zeros = copy_rectangle(matrix + m.first_row * m.stride + m.first_column, m.stride,
                                  m.n_rows, m.n_columns, (real *)largest + m.first_row, upper);
    zeros += copy_rectangle(matrix + m.first_column * m.stride + m.first_row, m.stride,
                            m.n_columns, m.n_rows, (real *)largest + m.first_column, lower);
    vector differences = splat(0);
    for (ptrdiff_t r = 0; r < m.n_rows; r += LANES) {
        for (ptrdiff_t c = 0; c < m.n_columns; c += LANES) {
            vector square[LANES], most = splat(0);
            EACH(k, LANES) square[k] = load(lower + (c + k) * MIRROR_SIDE + r);
            transpose(square);
            EACH(k, LANES) {
                most = larger(most, absolute(square[k] - load(upper + (r + k) * MIRROR_SIDE + c)));
            }
            differences = larger(differences, most);
        }
    }
    return sum_of_lanes(zeros) + largest_lane(differences);
}
