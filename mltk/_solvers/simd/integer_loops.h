/* Dot products of 8-bit or 16-bit integers. Each 32-bit word holds four or two features, and takes
 * the place of a float32 in the rows and panels of argument_loops.h. Sums wrap around. */
#include "argument_loops.h"

#if REAL_BITS == 32

#if defined(__AVX512BW__) && VECTOR_BYTES == 64
#define NATIVE_INTEGER(name) _mm512_##name
typedef __m512i Native;
#elif defined(__AVX2__) && VECTOR_BYTES == 32
#define NATIVE_INTEGER(name) _mm256_##name
typedef __m256i Native;
#endif

/* add_pairs adds two products of int16 to each word. add_quads adds four of uint8 x by int8 z.
 * The costs are per feature, in float32 multiply-adds. */
#if defined(__AVX512VNNI__) && VECTOR_BYTES == 64
#define COST_OF_8_BITS 0.25
#define COST_OF_16_BITS 0.5
/* In assembly, since GCC 12 copies and spills the sums around the intrinsics. */
INLINE bits add_pairs(bits sums, bits x, bits z) {
    __asm__("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(x), "v"(z));
    return sums;
}
INLINE bits add_quads(bits sums, bits x, bits z) {
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(x), "v"(z));
    return sums;
}
#elif defined(NATIVE_INTEGER)
#define COST_OF_8_BITS 0.8
#define COST_OF_16_BITS 0.65
INLINE bits add_pairs(bits sums, bits x, bits z) {
    return sums + (bits)NATIVE_INTEGER(madd_epi16)((Native)x, (Native)z);
}
INLINE bits high_bytes(bits z) { return (bits)NATIVE_INTEGER(srai_epi16)((Native)z, 8); }
INLINE bits add_quads(bits sums, bits x, bits z) {
    sums = add_pairs(sums, x & 0x00ff00ff, high_bytes(z << 8));
    return add_pairs(sums, x >> 8 & 0x00ff00ff, high_bytes(z));
}
#else
/* These are slower than float32. They let any machine test the rest. */
#define COST_OF_8_BITS 4.0
#define COST_OF_16_BITS 4.0
INLINE bits signed_part(bits v, word sign) { return ((v & (2 * sign - 1)) ^ sign) - sign; }
INLINE bits add_pairs(bits sums, bits x, bits z) {
    EACH(k, 2) sums += signed_part(x >> 16 * k, 0x8000) * signed_part(z >> 16 * k, 0x8000);
    return sums;
}
INLINE bits add_quads(bits sums, bits x, bits z) {
    EACH(k, 4) sums += (x >> 8 * k & 0xff) * signed_part(z >> 8 * k, 0x80);
    return sums;
}
#endif

INLINE bits load_words(const void *words, ptrdiff_t at) {
    return bits_of(load((const real *)words + at));
}

INLINE bits splat_word(const void *words, ptrdiff_t at) {
    word one;
    memcpy(&one, (const word *)words + at, sizeof one);
    return bits_of(splat(0)) + one;
}

INLINE vector from_int32(bits integers) {
#if VECTOR_BYTES
    typedef int32_t Signed __attribute__((vector_size(VECTOR_BYTES)));
    return __builtin_convertvector((Signed)integers, vector);
#else
    return (real)(int32_t)integers;
#endif
}

/* Write LANES rows as neighbouring columns of a panel. Bytes become signed, by losing 128. */
static void transpose_integers(int n_bits, const TileRow *rows, void *panel) {
    transpose_rows(rows, panel, DENSE_WIDTH);
    for (ptrdiff_t at = 0; n_bits == 8 && at < rows[0].size * DENSE_WIDTH; at += DENSE_WIDTH) {
        store((real *)panel + at, from_bits(load_words(panel, at) ^ 0x80808080));
    }
}

typedef bits Sums[DENSE_ROWS][DENSE_VECTORS];

INLINE void sum_words(int n_vectors, int n_bits, const TileRow *rows, const word *panel,
                      ptrdiff_t first, ptrdiff_t stop, Sums sums) {
    const void *x[DENSE_ROWS];
    EACH(r, DENSE_ROWS) x[r] = rows[r].values;
    EACH(r, DENSE_ROWS) EACH(v, n_vectors) sums[r][v] = bits_of(splat(0));
    for (ptrdiff_t k = first; k < stop; k++) {
        EACH(r, DENSE_ROWS) EACH(v, n_vectors) {
            const bits a = splat_word(x[r], k), b = load_words(panel, k * DENSE_WIDTH + v * LANES);
            sums[r][v] = n_bits == 8 ? add_quads(sums[r][v], a, b) : add_pairs(sums[r][v], a, b);
        }
    }
}

INLINE void sum_8_bits(int n_vectors, Tile tile, IntegerFactors by, ptrdiff_t column) {
    const ptrdiff_t n_words = by.rows[0].size;
    const word *panel = (const word *)by.panels + column * n_words;
    for (ptrdiff_t row = 0; row < tile.n_rows; row += DENSE_ROWS) {
        Sums sums;
        sum_words(n_vectors, 8, by.rows + row, panel, 0, n_words, sums);
        EACH(r, DENSE_ROWS) EACH(v, n_vectors) {
            const ptrdiff_t i = row + r, j = column + v * LANES;
            const bits terms = splat_word(tile.row_terms, i) + load_words(tile.column_terms, j);
            store((real *)tile.entries + i * tile.width + j, from_bits(terms - 2 * sums[r][v]));
        }
    }
}

INLINE void sum_16_bits(int n_vectors, Tile tile, IntegerFactors by, ptrdiff_t column) {
    const ptrdiff_t n_words = by.rows[0].size;
    const word *panel = (const word *)by.panels + column * n_words;
    for (ptrdiff_t row = 0; row < tile.n_rows; row += DENSE_ROWS) {
        real totals[DENSE_ROWS][DENSE_WIDTH];
        EACH(r, DENSE_ROWS) EACH(v, n_vectors) store(totals[r] + v * LANES, splat(0));
        for (ptrdiff_t first = 0; first < n_words; first += BAND_WORDS) {
            const ptrdiff_t stop = first + BAND_WORDS < n_words ? first + BAND_WORDS : n_words;
            Sums sums;
            sum_words(n_vectors, 16, by.rows + row, panel, first, stop, sums);
            EACH(r, DENSE_ROWS) EACH(v, n_vectors) {
                store(totals[r] + v * LANES, load(totals[r] + v * LANES) + from_int32(sums[r][v]));
            }
        }
        EACH(r, DENSE_ROWS) EACH(v, n_vectors) {
            const ptrdiff_t i = row + r, j = column + v * LANES;
            const vector steps = by.row_steps[i] * load(by.column_steps + j);
            store_argument(&tile, i, j, steps * load(totals[r] + v * LANES));
        }
    }
}

/* For 16 bits, as dense_arguments. For 8 bits the tile and its terms are int32, and each entry is
 * row term + column term - 2 x . z. */
static void integer_arguments(const Tile *tile, const IntegerFactors *factors) {
    for (ptrdiff_t column = 0; column < factors->n_columns; column += DENSE_WIDTH) {
        if (factors->bits == 8) {
            FOR_VECTORS_IN_USE(factors->n_columns - column, sum_8_bits, *tile, *factors, column)
        } else {
            FOR_VECTORS_IN_USE(factors->n_columns - column, sum_16_bits, *tile, *factors, column)
        }
    }
    clear_padding(*tile, factors->n_columns);
}

#endif
