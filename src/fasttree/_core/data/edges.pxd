from libc.stdint cimport uint8_t


cdef struct Edges:
    # A value's key is (value - offset) * scale as a float32, which keeps the order.
    double offset
    double scale
    int n_bins  # ordered ones; missing values get the bin of this number
    int depth
    int room  # in each of the three arrays
    float* tree  # the bins' lowest keys, laid out for `search_edges`
    # The one value that a bin holds, or NaN. From the sample; `is_mixed` marks where all the rows
    # prove it wrong.
    double* sole_value
    uint8_t* is_mixed
    bint has_sole_values
    bint is_sparse  # one bin holds nearly all rows


cdef inline float key_of(const Edges* edges, double value) noexcept nogil:
    return <float>((value - edges.offset) * edges.scale)


cdef Edges* make_edges(Py_ssize_t n_columns, int max_bins) except NULL nogil
cdef void choose_edges(
    Edges* edges, const double* sample, Py_ssize_t n, int max_bins, bint fits_float
) noexcept nogil
cdef void give_each_level_a_bin(Edges* edges, int n_levels) noexcept nogil
