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
#define ENTRY_LOOP(feature, value, statement) \
    for (ptrdiff_t k = start; k < end; k++) { \
        const ptrdiff_t j = (feature);        \
        const double x = (value);             \
        statement;                            \
    }                                         \
    break
#define EACH_ENTRY(statement)                                                        \
    const ptrdiff_t start = rows->starts[i], end = rows->ends[i];                    \
    const double *const values = rows->values;                                       \
    const void *const indices = rows->indices;                                       \
    switch (rows->layout) {                                                          \
        case ONES: ENTRY_LOOP(((const int32_t *)indices)[k], 1, statement);          \
        case CSR32: ENTRY_LOOP(((const int32_t *)indices)[k], values[k], statement); \
        case CSR64: ENTRY_LOOP(((const int64_t *)indices)[k], values[k], statement); \
        default: ENTRY_LOOP(k - start, values[k], statement);                        \
    }

/* The product of stored entry k of a sparse matrix with its weight. */
ROW_INLINE double entry_times(const Rows *rows, Layout layout, ptrdiff_t k, const double *w) {
    if (layout == CSR64) return rows->values[k] * w[((const int64_t *)rows->indices)[k]];
    const double weight = w[((const int32_t *)rows->indices)[k]];
    return layout == ONES ? weight : rows->values[k] * weight;
}

/* A sparse row times w, without the constant. With two sums, no addition waits for the last. */
ROW_INLINE double sparse_dot(const Rows *rows, Layout layout, ptrdiff_t i, const double *w) {
    const ptrdiff_t end = rows->ends[i];
    ptrdiff_t k = rows->starts[i];
    double even = 0, odd = 0;
    for (; k + 1 < end; k += 2) {
        even += entry_times(rows, layout, k, w), odd += entry_times(rows, layout, k + 1, w);
    }
    return k < end ? even + odd + entry_times(rows, layout, k, w) : even + odd;
}

ROW_INLINE double row_dot(const Rows *rows, ptrdiff_t i, const double *w) {
    const double constant = rows->bias * w[rows->n_features];
    switch (rows->layout) {
        case ONES: return constant + sparse_dot(rows, ONES, i, w);
        case CSR32: return constant + sparse_dot(rows, CSR32, i, w);
        case CSR64: return constant + sparse_dot(rows, CSR64, i, w);
        default:
            return constant + rows->loops->dot(rows->values + rows->starts[i], w, rows->n_features);
    }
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

ROW_INLINE void add_rows_of_layout(Rows copy, Layout layout, ptrdiff_t first, ptrdiff_t last,
                                   const double *weights, const double *w, double *out) {
    const Rows *rows = &copy;
    const double constant = w ? copy.bias * w[copy.n_features] : 0;
    double total = 0;
    copy.layout = layout;
    for (ptrdiff_t i = first; i < last; i++) {
        double weight = weights[i];
        if (weight == 0) continue;
        if (w) weight *= constant + sparse_dot(rows, layout, i, w);
        total += weight;
        EACH_ENTRY(out[j] += weight * x);
    }
    out[copy.n_features] += total * copy.bias;
}

/* out += weights[i] * row i for a range of sparse rows, each times row_dot(i, w) if there is a w.
 * Each layout gets a loop of its own, since a row may have only a handful of entries. */
static inline void add_sparse_rows(const Rows *rows, ptrdiff_t first, ptrdiff_t last,
                                   const double *weights, const double *w, double *out) {
    switch (rows->layout) {
        case ONES: add_rows_of_layout(*rows, ONES, first, last, weights, w, out); break;
        case CSR32: add_rows_of_layout(*rows, CSR32, first, last, weights, w, out); break;
        default: add_rows_of_layout(*rows, CSR64, first, last, weights, w, out);
    }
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

/* Ask for the start of a row. The processor foresees the rest of a long one. */
ROW_INLINE void prefetch_row(const Rows *rows, ptrdiff_t i) {
    const ptrdiff_t start = rows->starts[i], index_size = rows->layout == CSR64 ? 8 : 4;
    const char *indices = rows->layout == DENSE ? NULL : (const char *)rows->indices;
    for (int line = 0; line < 4; line++) {
        if (rows->layout != ONES) prefetch(rows->values + start + 8 * line);
        if (indices && line < 3) prefetch(indices + start * index_size + 64 * line);
    }
}

#endif
