# The element types that the kernels share.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

ctypedef int32_t row_t
ctypedef uint8_t bin_t
ctypedef int64_t sum_t  # in fixed point: exact, so the same in any order
ctypedef uint32_t entry_t  # of a sorted column: the value's rank above, the row's position below

cdef enum:
    MAX_BINS = 256  # a column's bins, the one for missing values included
    POSITION_BITS = 16
    POSITION_MASK = 0xFFFF
    MISSING_RANK = 0xFFFF  # also the code of the missing level
    MAX_SORTED_ROWS = 0xFFFF
