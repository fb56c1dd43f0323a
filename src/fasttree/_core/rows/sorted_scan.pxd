cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t

from fasttree._core.common.types cimport MISSING_RANK, POSITION_BITS, entry_t
from fasttree._core.criteria.base cimport Criterion
from fasttree._core.rows.entries cimport rank_of
from fasttree._core.rows.node_columns cimport NodeColumns
from fasttree._core.rows.sorted_sums cimport SortedSums
from fasttree._core.search.node_stats cimport NodeStats
from fasttree._core.search.request cimport SearchRequest
from fasttree._core.search.screen cimport Screen

# A screened split's id holds the entry that it follows, then this flag, and above that how far
# its column lies below `last_order` in the request.
cdef enum:
    MISSING_LEFT = 1 << POSITION_BITS
    COLUMN_SHIFT = POSITION_BITS + 1


cdef extern from "vector_scan.h" nogil:
    ctypedef struct ScanJob "FtScan":
        const int32_t* first_amounts
        const int32_t* second_amounts
        const int32_t* row_weights
        Py_ssize_t n_rows
        int32_t row_weight
        bint is_regression
        int32_t start, middle, stop
        bint skips_within_class
        const int32_t* class_ends
        Py_ssize_t n_classes
        int32_t* firsts
        int32_t* seconds
        uint32_t* ids
        int64_t* packed_amounts
        int64_t* packed_sums
    void begin_scans "ft_begin_scans"(int simd_level, const ScanJob* job)
    void finish_scans "ft_finish_scans"(int simd_level, const ScanJob* job, Py_ssize_t n)
    Py_ssize_t scan_column "ft_scan"(
        int simd_level, const ScanJob* job, const entry_t* entries, Py_ssize_t first,
        Py_ssize_t stop, uint32_t split_id, int32_t first_sum, int32_t second_sum, Py_ssize_t n,
    )


@cython.final
cdef class SortedScan:
    cdef SortedSums sums
    cdef NodeColumns columns
    cdef NodeStats stats
    cdef Criterion criterion
    cdef SearchRequest request
    cdef Screen screen
    cdef Py_ssize_t min_samples_leaf, first_order, last_order, stat, capacity
    cdef bint may_skip  # the splits inside a run of one class
    # By position, in the screen's units: each row's weight, and what it adds to the pair.
    cdef int32_t[::1] row_weights, first_amounts, second_amounts
    cdef int64_t[::1] packed_amounts, packed_sums
    # For many classes:
    cdef Screen class_terms
    cdef int32_t[::1] class_totals, class_weights
    cdef int64_t[::1] initial_terms, left_terms, right_terms

    cdef int bound(self, Py_ssize_t first_order, Py_ssize_t last_order) except -1 nogil
    cdef int bound_many_classes(self) except -1 nogil
    cdef void add_class_changes(
        self, const entry_t* entries, Py_ssize_t n_missing, uint32_t split_id
    ) noexcept nogil


cdef inline Py_ssize_t count_missing(const entry_t* entries, Py_ssize_t n) noexcept nogil:
    """The column is not constant, so some value is present."""
    cdef Py_ssize_t n_present = n
    while rank_of(entries[n_present - 1]) == MISSING_RANK:
        n_present -= 1
    return n - n_present
