# A node while the tree grows.

from libc.stdint cimport int32_t, uint8_t, uint64_t

from fasttree._core.common.types cimport row_t

cdef enum:
    NO_HISTOGRAM = -1


cdef struct Moments:
    # Of a node's targets times `scale`, a power of two that keeps their squares in range.
    double scale
    double mean
    double deviation


cdef struct FixedPointScale:
    # The units of sums. A target counts as (target * scale - center) / spread.
    double weight
    double scale
    double center
    double spread
    bint is_whole  # the weights are whole numbers, and are summed as they are


cdef struct Node:
    double weight
    double impurity
    Moments moments
    double min_value  # the limits that monotonic splits above put on its children's values
    double max_value
    double priority  # best first: the lowest of the splits above it
    uint64_t seed  # of its random draws; it depends only on the path from the root
    Py_ssize_t columns_at  # where `NodeColumns` keeps its columns
    row_t start  # its rows are at these positions of `TreeRows`
    row_t n_rows
    int32_t depth
    int32_t n_left_turns  # on the path from the root
    int32_t histogram  # its slot in `Histograms`, or NO_HISTOGRAM
    uint8_t n_classes  # that it holds, if `TreeRows` has counted them; otherwise 0
    uint8_t is_pure
    uint8_t is_whole  # as in `TreeRows`
    uint8_t is_small  # it is searched by sorting rather than by a histogram
    uint8_t is_sorted  # it has inherited its parent's sorted columns
