/* A vector of VECTOR_BYTES, holding reals of REAL_BITS, and the few operations C lacks for it.
 * With VECTOR_BYTES of 0 a vector is one number, and every loop is standard C. */
#ifndef MLTK_VECTOR_H
#define MLTK_VECTOR_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if REAL_BITS == 32
typedef float real;
typedef uint32_t word;
#define BY_PRECISION(in_float32, in_float64) in_float32
#else
typedef double real;
typedef uint64_t word;
#define BY_PRECISION(in_float32, in_float64) in_float64
#endif

#if VECTOR_BYTES
#include "vector_extension.h"
#else
#include "vector_plain.h"
#endif

enum { LANES = sizeof(vector) / sizeof(real) };

/* A dense product keeps DENSE_ROWS x DENSE_VECTORS sums in registers, of which these have 32. */
#if VECTOR_BYTES == 64 || defined(__aarch64__)
enum { DENSE_VECTORS = 4 };
#else
enum { DENSE_VECTORS = 2 };
#endif
enum { DENSE_WIDTH = DENSE_VECTORS * LANES };

INLINE vector load(const real *from) {
    vector v;
    memcpy(&v, from, sizeof v);
    return v;
}

INLINE void store(real *to, vector v) { memcpy(to, &v, sizeof v); }

INLINE vector keep_where(bits mask, vector v) { return from_bits(mask & bits_of(v)); }

#define SIGN_BIT ((word)1 << (REAL_BITS - 1))

INLINE vector absolute(vector v) { return from_bits(bits_of(v) & ~SIGN_BIT); }

/* The first `count` numbers, at most LANES, and then zeros. */
INLINE vector load_part(const real *from, ptrdiff_t count) {
    if (count >= LANES) return load(from);
    real numbers[LANES];
    EACH(lane, LANES) numbers[lane] = lane < count ? from[lane] : 0;
    return load(numbers);
}

#endif
