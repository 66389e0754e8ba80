/* One table of vector loops. setup.py compiles this file once per instruction set and precision,
 * defining TABLE, REAL_BITS and VECTOR_BYTES. */
#include "argument_loops.h"
#include "binary_loops.h"
#include "integer_loops.h"
#include "linear_loops.h"
#include "matrix_loops.h"
#include "rounding_loops.h"
#include "row_loops.h"
#include "step_loops.h"
#include "symmetry_loops.h"
#include "value_loops.h"

const Loops TABLE = {
    .item_size = sizeof(real),
    .lanes = LANES,
    .dense_width = DENSE_WIDTH,
    .convert_row = convert_row,
    .transpose_rows = transpose_rows,
    .dense_arguments = dense_arguments,
    .sparse_arguments = sparse_arguments,
    .divide_by_union = divide_by_union,
    .store_values = store_values,
    .weigh_values = weigh_values,
    .add_lanes = add_lanes,
    .store_binary = store_binary,
    .weigh_binary = weigh_binary,
    .move_gradient = move_gradient,
    .best_partner = best_partner,
    .nearest_free = nearest_free,
    .subtract_panels = subtract_panels,
    .spread_row = spread_row,
    .add_rows = add_rows,
    .add_terms = add_terms,
    .dot = dot,
    .centred_dot = centred_dot,
    .squared_distance = squared_distance,
    .measure_losses = measure_losses,
    .move_losses = move_losses,
    .probe_losses = probe_losses,
    .pack_row = pack_row,
    .add_outer_products = add_outer_products,
    .measure_rows = measure_rows,
    .measure_from_constant = measure_from_constant,
    .sum_above = sum_above,
    .summarise_row = summarise_row,
    .compare_mirror = compare_mirror,
    .least_step = least_step,
    .round_row = round_row,
    .scale_integers = scale_integers,
#if REAL_BITS == 32
    .cost_of_8_bits = COST_OF_8_BITS,
    .cost_of_16_bits = COST_OF_16_BITS,
    .transpose_integers = transpose_integers,
    .integer_arguments = integer_arguments,
#endif
};
