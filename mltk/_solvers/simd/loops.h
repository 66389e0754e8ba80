/* The vector loops, as Cython sees them: one table per instruction set and precision.
 * Every void pointer addresses numbers of the table's precision. */
#ifndef MLTK_LOOPS_H
#define MLTK_LOOPS_H

#include <stddef.h>

enum {
    TILE_VECTORS = 8,      /* the usual width of a tile */
    HALF_TILE_VECTORS = 4, /* every width is a multiple of this many vectors */
    DENSE_ROWS = 6,        /* dense_arguments takes this many rows at a time */
    SUM_FEATURES = 64,     /* it sums this many features at a time, which bounds the rounding */
    MOST_LANES = 16,
    LARGEST_SEGMENT = 4096,
    BINARY_VECTORS = 8, /* the widest line of a BinaryPanel */
    BINARY_POWERS = 16, /* the values of half a byte */
    BAND_WORDS = 32,       /* sums of 16-bit products leave int32 after this many words */
    MIRROR_SIDE = 192,     /* the most rows and columns of a Mirror; it then fits in cache */
};

/* What turns an argument t into a kernel value: t^degree, 2^t or tanh(t). */
typedef enum { POWER, EXP2, TANH } Shape;

/* A sum over the features: of x * z, (x - z)^2, |x - z| or (x - z)^2 / (x + z). */
typedef enum { PRODUCT, EUCLIDEAN, MANHATTAN, CHI2 } Measure;

typedef struct {
    Shape shape;
    int degree;
} Function;

/* A point, centred, scaled and in the table's precision. */
typedef struct {
    const void *values;
    const int *features; /* NULL when dense */
    ptrdiff_t size;
} TileRow;

/* A row-major rectangle of arguments: a sum over the features + row term + column term. */
typedef struct {
    void *entries;
    ptrdiff_t n_rows, width;
    const void *row_terms, *column_terms;
} Tile;

/* The factors of a tile, as integers of 8 or 16 bits that are packed into 32-bit words. */
typedef struct {
    int bits;
    const TileRow *rows;
    const void *panels;
    ptrdiff_t n_columns;
    const float *row_steps, *column_steps; /* for 16 bits: what each point's integers count */
} IntegerFactors;

/* Sums over a row that was rounded to integers. */
typedef struct {
    double sum, squares, squared_error;
} Rounding;

/* Of (x - centre) * scale: its distance from zero, and its count of non-zeros. */
typedef struct {
    double norm, nonzero_count;
    double centre_product; /* (x - centre) . centre */
} RowSummary;

/* Two rectangles of a square matrix that mirror each other in its diagonal. */
typedef struct {
    const void *matrix;
    ptrdiff_t stride, first_row, n_rows, first_column, n_columns;
} Mirror;

/* Binary points, one byte per column in each line of `words`. Line 0 counts each point's features,
 * and line 1 + lines[f] has 2 where a point has feature f. A word is as large as a number, and
 * column c is byte c / lanes % item_size, from the lowest, of lane c % lanes of its vector. */
typedef struct {
    const void *words;
    const int *lines;           /* 0, which is a line of zeros, for a feature that no point has */
    ptrdiff_t n_vectors, width; /* a line's vectors, a power of two; the columns, padded */
    double exponent;            /* a kernel value is 2^(exponent * distance) */
    const void *powers;         /* those for 0, 1, ... 15, then those for 0, 16, ... 240 */
} BinaryPanel;

/* One group of a block's variables, padded to whole vectors. */
typedef struct {
    ptrdiff_t size;
    void *gradient;
    const void *rise_penalty; /* about 0 where the variable can rise, else -infinity */
    const void *fall_penalty; /* about 0 where the variable can fall, else +infinity */
    const void *diagonal;
    double highest, lowest; /* the extreme gradients of those that can rise, and fall */
    ptrdiff_t top;          /* where `highest` is */
} Segment;

/* A run of a linear model's rows. linear/losses.pyx defines the terms. */
typedef struct {
    ptrdiff_t size;
    double stiffness, cap, step;
    const void *lower, *upper, *costs, *shifts, *direction;
    void *values, *duals, *dual_changes, *curvatures;
} LossPass;

/* A matrix P of `depth` rows and `order` columns, as pack_row lays it out, and where P'P goes. */
typedef struct {
    const void *panels;
    ptrdiff_t panel_size, depth, order;
    double sign;
    double *out;
    ptrdiff_t stride; /* of `out`; it has room for whole panels */
} OuterProducts;

typedef struct {
    ptrdiff_t item_size, lanes, dense_width;
    void (*convert_row)(void *out, const double *values, const double *centre, double scale,
                        ptrdiff_t size);
    void (*transpose_rows)(const TileRow *rows, void *panel, ptrdiff_t panel_width);
    void (*dense_arguments)(const Tile *, Measure, const TileRow *rows, const void *panels,
                            ptrdiff_t n_columns);
    void (*sparse_arguments)(const Tile *, Measure, const TileRow *rows, const void *panel);
    void (*divide_by_union)(const Tile *);
    void (*store_values)(const Tile *, Function, void *out, ptrdiff_t out_stride);
    void (*weigh_values)(const Tile *, Function, const void *weights, ptrdiff_t weight_stride,
                         ptrdiff_t n_outputs, void *sums);
    void (*add_lanes)(const void *sums, ptrdiff_t count, double scale, double *out);
    void (*store_binary)(const BinaryPanel *, const int *features, ptrdiff_t size, void *out,
                         const void *next);
    double (*weigh_binary)(const BinaryPanel *, const int *features, ptrdiff_t size,
                           const void *weights);
    void (*move_gradient)(Segment *, const void *row_up, const void *row_down, double step);
    ptrdiff_t (*best_partner)(const Segment *, const void *row_up, double least_curvature);
    ptrdiff_t (*nearest_free)(const Segment *, const void *own_row);
    void (*subtract_panels)(void *out, ptrdiff_t out_stride, ptrdiff_t height, const void *left,
                            const void *right, ptrdiff_t depth);
    void (*spread_row)(void *panels, ptrdiff_t depth, const void *row, ptrdiff_t n_panels);
    void (*add_rows)(void *out, ptrdiff_t width, const void *rows, const ptrdiff_t *offsets,
                     const void *weights, ptrdiff_t n_rows);
    void (*add_terms)(const Tile *, ptrdiff_t row);
    double (*dot)(const void *x, const void *z, ptrdiff_t size);
    double (*centred_dot)(const void *x, const void *centre, const void *z, ptrdiff_t size);
    double (*squared_distance)(const void *x, const void *z, ptrdiff_t size);
    void (*measure_losses)(const LossPass *, double *sums);
    void (*move_losses)(const LossPass *, double *sums);
    void (*probe_losses)(const LossPass *, double *sums);
    void (*pack_row)(void *panels, ptrdiff_t panel_size, const double *values, ptrdiff_t size,
                     double last, double scale);
    void (*add_outer_products)(const OuterProducts *, ptrdiff_t panel);
    double (*measure_rows)(Measure, const void *x, const void *z, ptrdiff_t size);
    double (*measure_from_constant)(Measure, const void *x, double constant, ptrdiff_t size);
    double (*sum_above)(const void *x, double base, ptrdiff_t size);
    RowSummary (*summarise_row)(Measure, const void *x, const void *centre, double scale,
                                ptrdiff_t size);
    double (*compare_mirror)(const Mirror *, void *largest, void *room);
    double (*least_step)(const void *x, ptrdiff_t size);
    Rounding (*round_row)(void *x, ptrdiff_t size, double step, int bits, void *out);
    void (*scale_integers)(void *out, const void *integers, ptrdiff_t size, double scale);
    /* Only the float32 tables have these. */
    double cost_of_8_bits, cost_of_16_bits;
    void (*transpose_integers)(int bits, const TileRow *rows, void *panel);
    void (*integer_arguments)(const Tile *, const IntegerFactors *);
} Loops;

#endif
