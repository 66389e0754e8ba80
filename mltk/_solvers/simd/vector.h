/* A vector of VECTOR_BYTES, holding reals of REAL_BITS, and the few operations C lacks for it.
 * With VECTOR_BYTES of 0 a vector is one number, and every loop is standard C. */
#ifndef MLTK_VECTOR_H
#define MLTK_VECTOR_H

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

#endif
