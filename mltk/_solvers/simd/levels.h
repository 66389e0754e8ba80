/* The tables that setup.py compiled from loops.c, and which of them this processor runs. */
#include <string.h>

#include "loops.h"

extern const Loops loops_baseline_32, loops_baseline_64, loops_wide_32, loops_wide_64;
#if HAS_X86_LEVELS
extern const Loops loops_avx2_32, loops_avx2_64, loops_avx512_32, loops_avx512_64;
#endif

/* NULL for a level that is unknown, or beyond this processor. */
static const Loops *find_loops(const char *level, int precise) {
    if (!strcmp(level, "baseline")) return precise ? &loops_baseline_64 : &loops_baseline_32;
    if (!strcmp(level, "wide")) return precise ? &loops_wide_64 : &loops_wide_32;
#if HAS_X86_LEVELS
    if (!__builtin_cpu_supports("fma")) return NULL;
    if (!strcmp(level, "avx2") && __builtin_cpu_supports("avx2"))
        return precise ? &loops_avx2_64 : &loops_avx2_32;
    if (!strcmp(level, "avx512") && __builtin_cpu_supports("avx512dq"))
        return precise ? &loops_avx512_64 : &loops_avx512_32;
#endif
    return NULL;
}
