/* One row of a linear model's design: dense or CSR, with a constant last feature. */
#ifndef MLTK_LINEAR_ROWS_H
#define MLTK_LINEAR_ROWS_H

#include <stdint.h>

#include "simd/loops.h"

#ifdef __GNUC__
#define ROW_INLINE static inline __attribute__((always_inline))
#define prefetch(address) __builtin_prefetch(address)
#else
#define ROW_INLINE static inline
#define prefetch(address) ((void)(address))
#endif

/* ONES is CSR with 32-bit indices whose stored values are all 1, and so need not be read. */
typedef enum { DENSE, ONES, CSR32, CSR64 } Layout;

typedef struct {
    Layout layout;
    ptrdiff_t n_rows, n_features;
    double bias; /* the constant feature, which comes after the others */
    const double *values;
    const void *indices;
    const ptrdiff_t *starts, *ends; /* of each row in `values`; rows need not be adjacent */
    const Loops *loops;
} Rows;

/* Run `statement` for each stored entry of row i, with `j` its feature and `x` its value. */
#define ENTRY_LOOP(feature, value, statement)                      \
    _Pragma("GCC unroll 2") for (ptrdiff_t k = start; k < end; k++) { \
        const ptrdiff_t j = (feature);                             \
        const double x = (value);                                  \
        statement;                                                 \
    }                                                              \
    break
#define EACH_ENTRY(statement)                                                           \
    const ptrdiff_t start = rows->starts[i], end = rows->ends[i];                       \
    const double *const values = rows->values;                                          \
    const void *const indices = rows->indices;                                          \
    switch (rows->layout) {                                                             \
        case ONES: ENTRY_LOOP(((const int32_t *)indices)[k], 1, statement);             \
        case CSR32: ENTRY_LOOP(((const int32_t *)indices)[k], values[k], statement);    \
        case CSR64: ENTRY_LOOP(((const int64_t *)indices)[k], values[k], statement);    \
        default: ENTRY_LOOP(k - start, values[k], statement);                           \
    }

ROW_INLINE double row_dot(const Rows *rows, ptrdiff_t i, const double *w) {
    double sum = rows->bias * w[rows->n_features];
    if (rows->layout == DENSE) {
        return sum + rows->loops->dot(rows->values + rows->starts[i], w, rows->n_features);
    }
    EACH_ENTRY(sum += x * w[j]);
    return sum;
}

/* out += weight * row i */
ROW_INLINE void add_row(const Rows *rows, ptrdiff_t i, double weight, double *out) {
    out[rows->n_features] += weight * rows->bias;
    if (rows->layout == DENSE) {
        const ptrdiff_t width = rows->n_features & -rows->loops->lanes;
        const double *x = rows->values + rows->starts[i], copy = weight;
        rows->loops->add_rows(out, width, rows->values, rows->starts + i, &copy, 1);
        for (ptrdiff_t j = width; j < rows->n_features; j++) out[j] += weight * x[j];
        return;
    }
    EACH_ENTRY(out[j] += weight * x);
}

/* out += weight * the squares of row i */
ROW_INLINE void add_squares(const Rows *rows, ptrdiff_t i, double weight, double *out) {
    out[rows->n_features] += weight * rows->bias * rows->bias;
    EACH_ENTRY(out[j] += weight * x * x);
}

/* The sum of weights[j] * (entry j of row i)^2 */
ROW_INLINE double weighted_norm(const Rows *rows, ptrdiff_t i, const double *weights) {
    double sum = weights[rows->n_features] * rows->bias * rows->bias;
    EACH_ENTRY(sum += weights[j] * x * x);
    return sum;
}

/* out += weight * weights * row i, entry by entry */
ROW_INLINE void add_weighted_row(const Rows *rows, ptrdiff_t i, double weight,
                                 const double *weights, double *out) {
    out[rows->n_features] += weight * weights[rows->n_features] * rows->bias;
    EACH_ENTRY(out[j] += weight * weights[j] * x);
}

/* Copy the stored entries of row i and its constant, and return how many that makes. */
ROW_INLINE ptrdiff_t unpack_row(const Rows *rows, ptrdiff_t i, ptrdiff_t *features, double *out) {
    EACH_ENTRY((features[k - start] = j, out[k - start] = x));
    features[end - start] = rows->n_features, out[end - start] = rows->bias;
    return end - start + 1;
}

ROW_INLINE double squared_norm(const Rows *rows, ptrdiff_t i) {
    const double *x = rows->values + rows->starts[i];
    const ptrdiff_t size = rows->ends[i] - rows->starts[i];
    return rows->bias * rows->bias + (rows->layout == ONES ? size : rows->loops->dot(x, x, size));
}

ROW_INLINE void prefetch_row(const Rows *rows, ptrdiff_t i) {
    const ptrdiff_t start = rows->starts[i];
    if (rows->layout != ONES) prefetch(rows->values + start), prefetch(rows->values + start + 8);
    if (rows->layout == CSR64) {
        prefetch((const int64_t *)rows->indices + start);
    } else if (rows->layout != DENSE) {
        prefetch((const int32_t *)rows->indices + start);
        prefetch((const int32_t *)rows->indices + rows->ends[i]);
    }
}

#endif
