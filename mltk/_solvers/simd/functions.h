/* The kernel functions, on the PANEL_VECTORS vectors of one row of a tile. */
#include <float.h>

#include "loops.h"
#include "vector.h"

/* 2^f = 1 + f * polynomial(f) on [-1/2, 1/2], highest power first. The relative error is below
 * 1e-7 in float32 and 1e-17 in float64, and 2^0 is exactly 1. */
static const real EXP2_POLYNOMIAL[] = {
#if REAL_BITS == 32
    1.32647291e-3f, 9.67151264e-3f, 5.55073374e-2f, 2.40222421e-1f, 6.93146978e-1f,
#else
    4.4549605981865186e-10, 7.072585949269223e-09, 1.0178062445845774e-07, 1.321544258792169e-06,
    1.525273382983612e-05,  1.540353044173605e-04, 1.3333558146416936e-03, 9.618129107606888e-03,
    5.55041086648216e-02,   2.4022650695910097e-01, 6.931471805599453e-01,
#endif
};

enum {
    EXP2_TERMS = sizeof EXP2_POLYNOMIAL / sizeof(real),
    FRACTION_BITS = BY_PRECISION(FLT_MANT_DIG, DBL_MANT_DIG) - 1,
    /* Smaller powers of two become 0: their products would be subnormal, which is slow. */
    LEAST_EXPONENT = BY_PRECISION(-64, -900),
};

INLINE vector power_of_two(vector t) {
    /* Adding this rounds t to an integer, which lands in the lowest bits. */
    const real rounder = (real)((word)3 << (FRACTION_BITS - 1));
    const vector rounded = t + rounder, fraction = t - (rounded - rounder);
    vector power = splat(EXP2_POLYNOMIAL[0]);
    EACH(i, EXP2_TERMS - 1) power = power * fraction + EXP2_POLYNOMIAL[i + 1];
    power = power * fraction + 1;
    power = (vector)((bits)power + ((bits)rounded << FRACTION_BITS));
    return keep_where((bits)(t > (real)LEAST_EXPONENT), power);
}

INLINE vector hyperbolic_tangent(vector t) {
    const real two_log2_e = (real)2.8853900817779268;
    const bits sign = (bits)t & ((word)1 << (REAL_BITS - 1));
    const vector decay = power_of_two((vector)((bits)t ^ sign) * -two_log2_e);
    return (vector)((bits)((1 - decay) / (1 + decay)) ^ sign);
}

INLINE void evaluate(Shape shape, int degree, const real *arguments, vector *values) {
    vector t[PANEL_VECTORS];
    EACH(v, PANEL_VECTORS) t[v] = load(arguments + v * LANES);
    if (shape == EXP2) {
        EACH(v, PANEL_VECTORS) values[v] = power_of_two(t[v]);
    } else if (shape == TANH) {
        EACH(v, PANEL_VECTORS) values[v] = hyperbolic_tangent(t[v]);
    } else {
        EACH(v, PANEL_VECTORS) values[v] = degree & 1 ? t[v] : splat(1);
        while (degree >>= 1) {
            EACH(v, PANEL_VECTORS) t[v] *= t[v];
            if (degree & 1) {
                EACH(v, PANEL_VECTORS) values[v] *= t[v];
            }
        }
    }
}
