cimport cython
from libc.stdint cimport int32_t, uint8_t

# The keys that the edges alone keep out of the bins of sole values, so that they need no check.
cdef enum:
    NO_KEYS
    WHOLE_KEYS
    ANY_KEY


@cython.final
cdef class BinEdges:
    # All by column. A value's key is (value - offset) * scale as a float32, which keeps the order.
    cdef int max_bins
    cdef double[::1] offset, scale
    cdef int32_t[::1] n_bins  # ordered ones; missing values get the bin of this number
    cdef int32_t[::1] depth  # of the search tree
    cdef float[:, ::1] search_tree  # the bins' lowest keys, laid out for `search_edges`
    # The one value that a bin holds, or NaN. It comes from the sample; `is_mixed` marks the bins
    # for which the other rows prove it wrong.
    cdef double[:, ::1] sole_value
    cdef uint8_t[:, ::1] is_mixed
    cdef uint8_t[::1] has_sole_values
    cdef uint8_t[::1] has_exact_keys  # each sole value is its bin's lowest key
    cdef uint8_t[::1] fenced_for

    cdef void choose(
        self, Py_ssize_t column, const double* sample, Py_ssize_t n, bint fits_float
    ) noexcept nogil
    cdef void give_each_level_a_bin(self, Py_ssize_t column, int n_levels) noexcept nogil
    cdef bint cut(
        self, Py_ssize_t column, float* lowest, const double* sample, Py_ssize_t n,
        Py_ssize_t fill, Py_ssize_t fenced,
    ) noexcept nogil
    cdef void lay_out(self, Py_ssize_t column, const float* lowest) noexcept nogil


cdef inline float key_of(double value, double offset, double scale) noexcept nogil:
    return <float>((value - offset) * scale)
