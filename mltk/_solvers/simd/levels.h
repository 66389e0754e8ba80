/* The tables that setup.py compiled from loops.c, and which of them this processor runs. */
#include <string.h>

#include "loops.h"

#ifdef HAS_AVX2
enum { EAX, EBX, ECX, EDX };

#ifdef _MSC_VER
#include <immintrin.h>
#include <intrin.h>
static void read_cpuid(int leaf, int out[4]) { __cpuidex(out, leaf, 0); }
static unsigned read_xcr0(void) { return (unsigned)_xgetbv(0); }
#else
static void read_cpuid(int leaf, int out[4]) {
    __asm__("cpuid"
            : "=a"(out[EAX]), "=b"(out[EBX]), "=c"(out[ECX]), "=d"(out[EDX])
            : "a"(leaf), "c"(0));
}
static unsigned read_xcr0(void) {
    unsigned low;
    /* Volatile, since the instruction faults if it is moved before the test of OSXSAVE. */
    __asm__ volatile("xgetbv" : "=a"(low) : "c"(0) : "edx");
    return low;
}
#endif

/* Each of these levels includes those before it. */
typedef enum { SSE2, AVX2, AVX512, AVX512_VNNI } X86Level;

static int has_all(unsigned word, unsigned wanted) { return (word & wanted) == wanted; }

/* CPUID lists the processor's instructions, and XCR0 the registers that the system saves. */
static X86Level x86_level(void) {
    const unsigned fma = 1u << 12, osxsave = 1u << 27, avx = 1u << 28; /* leaf 1, ECX */
    const unsigned avx2 = 1u << 5, avx512_f_dq_bw = 1u << 16 | 1u << 17 | 1u << 30; /* 7, EBX */
    const unsigned vnni = 1u << 11;                                                 /* 7, ECX */
    const unsigned ymm_state = 0x06, zmm_state = 0xe0;
    int highest[4], basic[4], extended[4];
    read_cpuid(0, highest);
    read_cpuid(1, basic);
    if (highest[EAX] < 7 || !has_all(basic[ECX], fma | osxsave | avx)) return SSE2;
    read_cpuid(7, extended);
    const unsigned saved = read_xcr0();
    if (!has_all(extended[EBX], avx2) || !has_all(saved, ymm_state)) return SSE2;
    if (!has_all(extended[EBX], avx512_f_dq_bw) || !has_all(saved, zmm_state)) return AVX2;
    return has_all(extended[ECX], vnni) ? AVX512_VNNI : AVX512;
}
#endif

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
    OFFER(avx2, x86_level() >= AVX2)
    OFFER(avx512, x86_level() >= AVX512)
    OFFER(avx512vnni, x86_level() >= AVX512_VNNI)
#endif
    return NULL;
}
