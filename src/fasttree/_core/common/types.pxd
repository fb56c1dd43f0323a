# The element types and records that the kernels share.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

ctypedef int32_t row_t
ctypedef uint8_t bin_t
ctypedef int64_t amount_t  # a sum in fixed point: exact, so the same in any order
ctypedef uint32_t entry_t  # of a sorted list: the value's rank above, the row's place below

cdef enum Criterion:
    ENTROPY
    GINI
    SQUARED_ERROR

cdef enum:
    MAX_BINS = 256  # a column's bins, the one for missing values included
    PLACE_BITS = 16
    PLACE_MASK = 0xFFFF
    MISSING_RANK = 0xFFFF
    MAX_LISTED_ROWS = 0xFFFF


cdef struct Moments:
    # A node's targets times `scale`, a power of two that keeps their squares in range.
    double scale
    double mean
    double deviation


cdef struct Node:
    double weight
    double impurity
    double gain  # of the best split (regression: as a share of the variance); -1 if none
    row_t start  # the node is rows[start:start + n_rows]
    row_t n_rows
    uint8_t is_pure

    uint8_t saw_missing
    uint8_t missing_left
    int32_t column
    int32_t last_left  # a bin; or a rank, where the node has lists
    int32_t first_right
    row_t neighbours[2]  # with lists: the rows just below and above the cut
    double below  # the highest value that goes left
    double above
    Moments moments
    int32_t* levels  # owned; twice each level's code, plus one if it goes left
    int32_t n_levels
    Node* children  # left, then right; NULL at a leaf

    # At most one of these, owned.
    void* histogram
    void* lists
