ctypedef fused real:
    float
    double

cdef extern from "simd/loops.h" nogil:
    enum:
        TILE_VECTORS
        HALF_TILE_VECTORS
        DENSE_ROWS
        SUM_FEATURES
        MOST_LANES
        LARGEST_SEGMENT
        BINARY_VECTORS
        BINARY_POWERS
        BAND_WORDS
        MIRROR_SIDE

    ctypedef enum Shape:
        POWER
        EXP2
        TANH

    ctypedef enum Measure:
        PRODUCT
        EUCLIDEAN
        MANHATTAN
        CHI2

    ctypedef struct Function:
        Shape shape
        int degree

    ctypedef struct TileRow:
        const void* values
        const int* features
        Py_ssize_t size

    ctypedef struct Tile:
        void* entries
        Py_ssize_t n_rows, width
        const void* row_terms
        const void* column_terms

    ctypedef struct IntegerFactors:
        int bits
        const TileRow* rows
        const void* panels
        Py_ssize_t n_columns
        const float* row_steps
        const float* column_steps

    ctypedef struct Rounding:
        double sum, squares, squared_error

    ctypedef struct RowSummary:
        double norm, nonzero_count, centre_product

    ctypedef struct Mirror:
        const void* matrix
        Py_ssize_t stride, first_row, n_rows, first_column, n_columns

    ctypedef struct BinaryPanel:
        const void* words
        const int* lines
        Py_ssize_t n_vectors, width
        double exponent
        const void* powers

    ctypedef struct Segment:
        Py_ssize_t size
        void* gradient
        const void* rise_penalty
        const void* fall_penalty
        const void* diagonal
        double highest, lowest
        Py_ssize_t top

    ctypedef struct LossPass:
        Py_ssize_t size
        double stiffness, cap, step
        const void* lower
        const void* upper
        const void* costs
        const void* shifts
        const void* direction
        void* values
        void* duals
        void* dual_changes
        void* curvatures

    ctypedef struct OuterProducts:
        const void* panels
        Py_ssize_t panel_size, depth, order
        double sign
        double* out
        Py_ssize_t stride

    ctypedef struct Loops:
        Py_ssize_t item_size, lanes, dense_width
        void convert_row(void*, const double*, const double*, double, Py_ssize_t) noexcept nogil
        void transpose_rows(const TileRow*, void*, Py_ssize_t) noexcept nogil
        void dense_arguments(
            const Tile*, Measure, const TileRow*, const void*, Py_ssize_t
        ) noexcept nogil
        void sparse_arguments(const Tile*, Measure, const TileRow*, const void*) noexcept nogil
        void divide_by_union(const Tile*) noexcept nogil
        void store_values(const Tile*, Function, void*, Py_ssize_t) noexcept nogil
        void weigh_values(
            const Tile*, Function, const void*, Py_ssize_t, Py_ssize_t, void*
        ) noexcept nogil
        void add_lanes(const void*, Py_ssize_t, double, double*) noexcept nogil
        void store_binary(
            const BinaryPanel*, const int*, Py_ssize_t, void*, const void*
        ) noexcept nogil
        double weigh_binary(const BinaryPanel*, const int*, Py_ssize_t, const void*) noexcept nogil
        void move_gradient(Segment*, const void*, const void*, double) noexcept nogil
        Py_ssize_t best_partner(const Segment*, const void*, double) noexcept nogil
        Py_ssize_t nearest_free(const Segment*, const void*) noexcept nogil
        void subtract_panels(
            void*, Py_ssize_t, Py_ssize_t, const void*, const void*, Py_ssize_t
        ) noexcept nogil
        void spread_row(void*, Py_ssize_t, const void*, Py_ssize_t) noexcept nogil
        void add_rows(
            void*, Py_ssize_t, const void*, const Py_ssize_t*, const void*, Py_ssize_t
        ) noexcept nogil
        void add_terms(const Tile*, Py_ssize_t) noexcept nogil
        double dot(const void*, const void*, Py_ssize_t) noexcept nogil
        double centred_dot(const void*, const void*, const void*, Py_ssize_t) noexcept nogil
        double squared_distance(const void*, const void*, Py_ssize_t) noexcept nogil
        void measure_losses(const LossPass*, double*) noexcept nogil
        void move_losses(const LossPass*, double*) noexcept nogil
        void probe_losses(const LossPass*, double*) noexcept nogil
        void pack_row(void*, Py_ssize_t, const double*, Py_ssize_t, double, double) noexcept nogil
        void add_outer_products(const OuterProducts*, Py_ssize_t) noexcept nogil
        double measure_rows(Measure, const void*, const void*, Py_ssize_t) noexcept nogil
        double measure_from_constant(Measure, const void*, double, Py_ssize_t) noexcept nogil
        double sum_above(const void*, double, Py_ssize_t) noexcept nogil
        RowSummary summarise_row(
            Measure, const void*, const void*, double, Py_ssize_t
        ) noexcept nogil
        double compare_mirror(const Mirror*, void*, void*) noexcept nogil
        double least_step(const void*, Py_ssize_t) noexcept nogil
        Rounding round_row(void*, Py_ssize_t, double, int, void*) noexcept nogil
        void scale_integers(void*, const void*, Py_ssize_t, double) noexcept nogil
        double cost_of_8_bits, cost_of_16_bits
        void transpose_integers(int, const TileRow*, void*) noexcept nogil
        void integer_arguments(const Tile*, const IntegerFactors*) noexcept nogil


cdef const Loops* loops_for(bint precise) noexcept nogil


cdef inline bint is_precise(const Loops* loops) noexcept nogil:
    return loops.item_size == sizeof(double)


cdef inline double unit_roundoff(const Loops* loops) noexcept nogil:
    return 2.0 ** -53 if is_precise(loops) else 2.0 ** -24


cdef inline Py_ssize_t round_up(Py_ssize_t count, Py_ssize_t multiple) noexcept nogil:
    return (count + multiple - 1) // multiple * multiple


cdef inline Py_ssize_t padded_width(const Loops* loops, Py_ssize_t count) noexcept nogil:
    """The width of the narrowest tile with `count` columns."""
    return round_up(count, HALF_TILE_VECTORS * loops.lanes)
