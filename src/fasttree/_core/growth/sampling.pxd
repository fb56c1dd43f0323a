cimport cython
from libc.stdint cimport int32_t, uint8_t, uint64_t

from fasttree._core.common.node cimport Node
from fasttree._core.rows.histogram cimport Histograms
from fasttree._core.rows.node_columns cimport NodeColumns
from fasttree._core.search.request cimport SearchRequest


@cython.final
cdef class ColumnSampler:
    cdef NodeColumns columns
    cdef Py_ssize_t max_features
    cdef int32_t[::1] permutation, swaps
    cdef uint8_t[::1] states
    cdef SearchRequest ascending  # the drawn columns again, in the table's order

    cdef void draw(
        self, const Node* node, bint checks_rows, Histograms histograms, SearchRequest request
    ) noexcept nogil
    cdef bint varies(self, const Node* node, Histograms histograms, int32_t column) noexcept nogil


cdef inline uint64_t random_bits(uint64_t seed, uint64_t index) noexcept nogil:
    """Output `index` of the SplitMix64 generator. fasttree/reference/sampling.py has its twin."""
    cdef uint64_t bits = seed + (index + 1) * 0x9E3779B97F4A7C15ULL
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9ULL
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBULL
    return bits ^ bits >> 31


cdef inline uint64_t random_below(uint64_t bits, uint64_t n) noexcept nogil:
    return (bits >> 32) * n >> 32


# What a node's seed is used for, as the `index` of `random_bits`.
cdef enum:
    LEFT_SEED
    RIGHT_SEED
    THRESHOLD_SEED
    FIRST_DRAW
