/* vector.h for a compiler without vector types: one lane. */
typedef real vector;
typedef word bits;

#define INLINE static inline
#define PREFETCH(address) (void)(address)
#define EACH(i, count) for (int i = 0; i < (count); i++)

typedef union {
    vector number;
    bits pattern;
} Either;

INLINE bits bits_of(vector v) { return (Either){.number = v}.pattern; }
INLINE vector from_bits(bits b) { return (Either){.pattern = b}.number; }
INLINE bits exceeds(vector a, vector b) { return a > b ? ~(bits)0 : 0; }
INLINE vector larger(vector a, vector b) { return a > b ? a : b; }
INLINE vector smaller(vector a, vector b) { return a < b ? a : b; }
INLINE vector splat(real x) { return x; }
INLINE void prefetch_to_write(const void *address) { (void)address; }
INLINE vector lane_numbers(void) { return 0; }
INLINE void transpose(vector *square) { (void)square; }
INLINE real largest_lane(vector v) { return v; }
INLINE real sum_of_lanes(vector v) { return v; }
