"""What each operation costs, in one unit: the time of a float32 multiply-add in a dense tile.

Choices between methods compare these costs, and never a clock, so that a fit is repeatable. They
decide only how an answer is reached. The rules for giving up are in `dual/stopping.pyx`.
"""

# A kernel entry. A dense feature costs 1, and integers cost what `simd/integer_loops.h` says.
FUNCTION = 12  # The kernel function is applied in a tile.
NUMPY_FUNCTION = 40  # NumPy applies it.
SPARSE_ENTRY = 12  # An entry between sparse rows costs at least this.
SPARSE_VALUE = 1.4  # A non-zero scales a row of transposed sources that are in the cache.
CACHED_FEATURES = 1000  # Every so many features, those sources cost as much again.
SHARED_FEATURE = 25  # The inverted layout finds a feature that two rows share.
BINARY_ENTRY = 4  # A count between binary rows is looked up in a table.
BINARY_FEATURE = 0.25  # A feature is added to that count.
CALLABLE_ENTRY = 200  # A user's function computes the entry.
ROW_VALUE = 16  # The linear kernel reads one value of X from memory.

# A whole matrix.
READ_ENTRY = 30
WRITE_ENTRY = 80
SCAN_ENTRY = 20  # A given entry is compared with its mirror image.
PACK_PROBLEM = 200_000  # Without a whole matrix, a problem's rows are packed round after round.
COSTLY_ENTRY = 100  # Cheaper entries gain too little from being kept to be worth much memory.

# The dual solver.
SELECT_VARIABLE = 200  # A round passes over one active variable.
LOAD_BLOCK = 50_000
BLOCK_ENTRY = 10  # A block stores one entry.
SMO_STEP = 3000
SMO_MEMBER = 10  # A step passes over one member of the block.
NEWTON_ROW = 1500
NEWTON_ENTRY = 40
NEWTON_MEMBER = 6
SOLVE_VARIABLE = 8000  # A small problem takes all the steps for one variable.
INTERIOR_ITERATION = 1.5e7  # The interpreter runs one interior-point iteration.
INTERIOR_VARIABLE = 4000  # That iteration passes over one variable,
INTERIOR_ENTRY = 100  # and over one entry of a low-rank factor.
SAVE_PRODUCT = 1e7  # K @ beta is handed from one C to the next.
SIGMOID_VALUE = 2000  # Platt's sigmoid is fitted to one value.

# What a whole fit costs, as a multiple of a plain one.
WARM_FIT = 0.5
CALIBRATION = 3

# Prediction.
SET_UP_TILES = 1e6
PACKING_PASSES = 12  # Packing a wide row costs this many passes over it.
SET_UP_SCREENING = 1e8
SCREEN_VALUE = 500  # Screening must save this much for each decision value,
SCREEN_LEAD = 6000  # and this much for each of the winner's leads, whose error it bounds.

# Threads. Each piece of work should cost much more than handing it out.
START_THREAD = 4e6
RUN = 2e6  # One thread solves a run of problems in one call.
CHUNK = 1 << 19  # One thread claims a chunk of a loop.
REPORT = 1e7  # A report of progress takes the GIL.

# Dask.
REMOTE_PRODUCT = 5e8  # This is about one round trip through the scheduler.
REMOTE_TASK = 1e8
SEND_BYTE = 100

# The linear solvers.
LINEAR_DENSE_VALUE = 20  # One dense value of X takes part in X w and in X' duals.
LINEAR_SPARSE_VALUE = 60
LINEAR_VECTOR_ENTRY = 225  # NumPy passes over one entry of the vectors around those products.
LINEAR_FIT = 25  # A whole fit costs at least this for each value of X and each weight vector.
LINEAR_CALL = 5e5  # The interpreter runs one such step.
GRAM_DENSE_PRODUCT = 2.7  # One product of two values of X is added to a Gram matrix.
GRAM_SPARSE_PRODUCT = 40
FACTOR_PRODUCT = 3.3  # A dense Cholesky factor takes one float64 multiply-add,
FACTOR_ENTRY = 150  # and one entry of its matrix.
