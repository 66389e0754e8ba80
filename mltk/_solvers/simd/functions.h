/* The kernel functions, on a few vectors of one row of a tile. */
#ifndef MLTK_FUNCTIONS_H
#define MLTK_FUNCTIONS_H

#include <float.h>

#include "loops.h"
#include "vector.h"

/* 2^f on [-1/2, 1/2], highest power first. The relative error is below
 * 1e-7 in float32 and 1e-17 in float64, and 2^0 is exactly 1. */
static const real EXP2_POLYNOMIAL[] = {
#if REAL_BITS == 32
    1.32647291e-3f, 9.67151264e-3f, 5.55073374e-2f, 2.40222421e-1f, 6.93146978e-1f, 1,
#else
    4.4549605981865186e-10, 7.072585949269223e-09, 1.0178062445845774e-07, 1.321544258792169e-06,
    1.525273382983612e-05,  1.540353044173605e-04, 1.3333558146416936e-03, 9.618129107606888e-03,
    5.55041086648216e-02,   2.4022650695910097e-01, 6.931471805599453e-01, 1,
#endif
};

enum {
    TOGETHER = HALF_TILE_VECTORS,
    EXP2_TERMS = sizeof EXP2_POLYNOMIAL / sizeof(real),
    FRACTION_BITS = BY_PRECISION(FLT_MANT_DIG, DBL_MANT_DIG) - 1,
    /* Smaller powers of two become 0: their products would be subnormal, which is slow. */
    LEAST_EXPONENT = BY_PRECISION(-64, -900),
};

/* Several vectors go through each stage together: one alone would wait on its own last result. */
INLINE void powers_of_two(const vector *exponent, vector *power) {
    /* Adding this rounds t to an integer, which lands in the lowest bits. */
    const real rounder = (real)((word)3 << (FRACTION_BITS - 1));
    /* Clamping t, and subtracting the power at the clamp, costs less than a mask. */
    const real least_power = (real)BY_PRECISION(0x1p-64, 0x1p-900);
    vector t[TOGETHER], rounded[TOGETHER], fraction[TOGETHER];
    EACH(v, TOGETHER) t[v] = larger(exponent[v], splat(LEAST_EXPONENT));
    EACH(v, TOGETHER) rounded[v] = t[v] + rounder;
    EACH(v, TOGETHER) fraction[v] = t[v] - (rounded[v] - rounder);
    EACH(v, TOGETHER) power[v] = splat(EXP2_POLYNOMIAL[0]);
    EACH(i, EXP2_TERMS - 1) {
        EACH(v, TOGETHER) power[v] = power[v] * fraction[v] + EXP2_POLYNOMIAL[i + 1];
    }
    EACH(v, TOGETHER) {
        const bits scaled = bits_of(power[v]) + (bits_of(rounded[v]) << FRACTION_BITS);
        power[v] = from_bits(scaled) - least_power;
    }
}

INLINE void hyperbolic_tangents(const vector *t, vector *tangent) {
    const real two_log2_e = (real)2.8853900817779268;
    const word sign = SIGN_BIT;
    vector exponent[TOGETHER], decay[TOGETHER];
    EACH(v, TOGETHER) exponent[v] = from_bits(bits_of(t[v]) | sign) * two_log2_e;
    powers_of_two(exponent, decay);
    EACH(v, TOGETHER) {
        tangent[v] = from_bits(bits_of((1 - decay[v]) / (1 + decay[v])) | (bits_of(t[v]) & sign));
    }
}

INLINE void evaluate(Shape shape, int degree, const real *arguments, vector *values) {
    vector t[TOGETHER];
    EACH(v, TOGETHER) t[v] = load(arguments + v * LANES);
    if (shape == EXP2) {
        powers_of_two(t, values);
    } else if (shape == TANH) {
        hyperbolic_tangents(t, values);
    } else {
        EACH(v, TOGETHER) values[v] = degree & 1 ? t[v] : splat(1);
        while (degree >>= 1) {
            EACH(v, TOGETHER) t[v] *= t[v];
            if (degree & 1) {
                EACH(v, TOGETHER) values[v] *= t[v];
            }
        }
    }
}

#endif
