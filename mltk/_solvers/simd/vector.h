/* A vector of VECTOR_BYTES, holding reals of REAL_BITS, and the few operations C lacks for it. */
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

typedef real vector __attribute__((vector_size(VECTOR_BYTES)));
typedef word bits __attribute__((vector_size(VECTOR_BYTES)));
enum { LANES = VECTOR_BYTES / sizeof(real) };

#define INLINE static inline __attribute__((always_inline))
/* A loop of fixed length, unrolled so that the arrays it indexes live in registers. */
#define EACH(i, count) _Pragma("GCC unroll 16") for (int i = 0; i < (count); i++)

INLINE vector load(const real *from) {
    vector v;
    memcpy(&v, from, sizeof v);
    return v;
}

INLINE void store(real *to, vector v) { memcpy(to, &v, sizeof v); }

INLINE vector splat(real x) { return x - (vector){0}; }

INLINE vector keep_where(bits mask, vector v) { return (vector)(mask & (bits)v); }

INLINE vector lane_numbers(void) {
    vector numbers = {0};
    EACH(lane, LANES) numbers[lane] = lane;
    return numbers;
}

/* Compilers do not reliably turn compare-and-select into the one instruction that x86 has. */
#if defined(__AVX512F__) && VECTOR_BYTES == 64
#define NATIVE(name) BY_PRECISION(_mm512_##name##_ps, _mm512_##name##_pd)
#elif defined(__AVX__) && VECTOR_BYTES == 32
#define NATIVE(name) BY_PRECISION(_mm256_##name##_ps, _mm256_##name##_pd)
#elif defined(__SSE2__) && VECTOR_BYTES == 16
#define NATIVE(name) BY_PRECISION(_mm_##name##_ps, _mm_##name##_pd)
#endif

#ifdef NATIVE
#include <immintrin.h>
INLINE vector larger(vector a, vector b) { return NATIVE(max)(a, b); }
INLINE vector smaller(vector a, vector b) { return NATIVE(min)(a, b); }
#else
INLINE vector choose(bits mask, vector a, vector b) {
    return (vector)((mask & (bits)a) | (~mask & (bits)b));
}
INLINE vector larger(vector a, vector b) { return choose((bits)(a > b), a, b); }
INLINE vector smaller(vector a, vector b) { return choose((bits)(a < b), a, b); }
#endif

/* Lane i gets lane i ^ distance: log2(LANES) such swaps combine every lane with every other. */
INLINE vector swap_lanes(vector v, int distance) {
    vector swapped = v;
    EACH(lane, LANES) swapped[lane] = v[lane ^ distance];
    return swapped;
}

INLINE real largest_lane(vector v) {
    EACH(i, __builtin_ctz(LANES)) v = larger(v, swap_lanes(v, 1 << i));
    return v[0];
}

INLINE real sum_of_lanes(vector v) {
    EACH(i, __builtin_ctz(LANES)) v += swap_lanes(v, 1 << i);
    return v[0];
}

#endif
