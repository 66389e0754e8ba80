/* The tables that setup.py compiled from loops.c, and which of them this processor runs. */
#include <string.h>

#include "loops.h"

#define OFFER(name, is_supported)                                      \
    if (!strcmp(level, #name) && (is_supported)) {                     \
        extern const Loops loops_##name##_32, loops_##name##_64;       \
        return precise ? &loops_##name##_64 : &loops_##name##_32;      \
    }

/* NULL for a level that is unknown, was not built, or is beyond this processor. */
static const Loops *find_loops(const char *level, int precise) {
    OFFER(plain, 1)
#ifdef HAS_BASELINE
    OFFER(baseline, 1)
    OFFER(wide, 1)
#endif
#ifdef HAS_AVX2
    OFFER(avx2, __builtin_cpu_supports("fma") && __builtin_cpu_supports("avx2"))
    const int has_avx512 = __builtin_cpu_supports("fma") && __builtin_cpu_supports("avx512dq") &&
                           __builtin_cpu_supports("avx512bw");
    OFFER(avx512, has_avx512)
    OFFER(avx512vnni, has_avx512 && __builtin_cpu_supports("avx512vnni"))
#endif
    return NULL;
}
