# The two sides of a run of tiles, as every layout describes them.

from ...simd.dispatch cimport Loops, Tile, TileRow

cdef struct Slab:                # a tile's columns: source points, packed once for all threads
    const Loops* loops
    const Py_ssize_t* indices
    Py_ssize_t size, width, tile_width
    void* terms
    void* values
    char* room                   # for converting a few points
    Py_ssize_t* starts           # INVERTED: where each feature's values begin
    int* columns                 # INVERTED: the column of each value

cdef struct Strip:               # a tile's rows: a few target points, in one thread's hands
    const Py_ssize_t* indices
    Tile tile
    void* terms
    TileRow* rows
    char* room                   # for those that need converting
