/* The error bounds, the exponential's rounding and the checks for NaN all need IEEE 754 arithmetic,
 * evaluated as written. setup.py asks for it, and puts this file before every source to make sure. */
#include <float.h>

#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__) || \
    defined(_M_FP_FAST) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error "mltk gives wrong results with -ffast-math and its relatives. Remove them from the flags."
#endif

#if FLT_EVAL_METHOD == 1 || FLT_EVAL_METHOD == 2 || FLT_EVAL_METHOD < 0
#error "mltk gives wrong results with excess precision. On x86, compile with -msse2 -mfpmath=sse."
#endif

_Static_assert(sizeof 0.1 == sizeof(double), "mltk cannot use -fsingle-precision-constant.");
