/* vector.h on the vector types of GCC and Clang. */
typedef real vector __attribute__((vector_size(VECTOR_BYTES)));
typedef word bits __attribute__((vector_size(VECTOR_BYTES)));

#define INLINE static inline __attribute__((always_inline))
#define PREFETCH(address) __builtin_prefetch(address)
/* A loop of fixed length, unrolled so that the arrays it indexes live in registers. */
#define EACH(i, count) _Pragma("GCC unroll 16") for (int i = 0; i < (count); i++)
#define EACH_LANE(lane) EACH(lane, (int)(VECTOR_BYTES / sizeof(real)))
#define EACH_HALVING(i) EACH(i, __builtin_ctz(VECTOR_BYTES / sizeof(real)))

INLINE bits bits_of(vector v) { return (bits)v; }
INLINE vector from_bits(bits b) { return (vector)b; }
INLINE bits exceeds(vector a, vector b) { return (bits)(a > b); }
INLINE vector splat(real x) { return x - (vector){0}; }

/* Fetch into the second-level cache. Stores to scattered rows would each wait for memory. */
INLINE void prefetch_to_write(const void *address) { __builtin_prefetch(address, 1, 2); }

INLINE vector lane_numbers(void) {
    vector numbers = {0};
    EACH_LANE(lane) numbers[lane] = lane;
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
    return from_bits((mask & bits_of(a)) | (~mask & bits_of(b)));
}
INLINE vector larger(vector a, vector b) { return choose(exceeds(a, b), a, b); }
INLINE vector smaller(vector a, vector b) { return choose(exceeds(b, a), a, b); }
#endif

/* Lane i gets lane i ^ distance: log2(LANES) such swaps combine every lane with every other. */
INLINE vector swap_lanes(vector v, int distance) {
    vector swapped = v;
    EACH_LANE(lane) swapped[lane] = v[lane ^ distance];
    return swapped;
}

/* Runs of `length` lanes, from a and b in turn: their even runs, or the odd ones at an offset. */
INLINE vector interleave(vector a, vector b, int length, int offset) {
#ifdef __clang__
    vector mixed = a;
    EACH_LANE(lane) mixed[lane] = (lane & length ? b : a)[(lane & ~length) + offset];
    return mixed;
#else
    const int lanes = VECTOR_BYTES / sizeof(real);
    bits places = {0};
    EACH_LANE(lane) places[lane] = (lane & length ? lanes : 0) + (lane & ~length) + offset;
    return __builtin_shuffle(a, b, places);
#endif
}

/* Transpose a square of LANES vectors, by swapping ever larger off-diagonal blocks. */
INLINE void transpose(vector *square) {
    EACH_HALVING(i) EACH_LANE(row) {
        const int distance = 1 << i;
        if (row & distance) continue;
        const vector upper = square[row], lower = square[row + distance];
        square[row] = interleave(upper, lower, distance, 0);
        square[row + distance] = interleave(upper, lower, distance, distance);
    }
}

INLINE real largest_lane(vector v) {
    EACH_HALVING(i) v = larger(v, swap_lanes(v, 1 << i));
    return v[0];
}

INLINE real sum_of_lanes(vector v) {
    EACH_HALVING(i) v += swap_lanes(v, 1 << i);
    return v[0];
}
