/* What threads need to share work without the GIL: atomic counters, a clock and a spin-wait hint. */
#ifndef MLTK_ATOMICS_H
#define MLTK_ATOMICS_H

#include <stdatomic.h>
#include <time.h>
#ifdef _MSC_VER
#include <intrin.h>
#endif

static inline double seconds_now(void) {
    struct timespec now;
#ifdef CLOCK_MONOTONIC
    clock_gettime(CLOCK_MONOTONIC, &now);
#else
    timespec_get(&now, TIME_UTC);
#endif
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static inline void relax(void) {
#if defined(_MSC_VER) && (defined(_M_ARM64) || defined(_M_ARM64EC))
    __yield();
#elif defined(_MSC_VER)
    _mm_pause();
#elif defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

#endif
