from libc.stdint cimport int32_t, uint8_t, uint64_t

from fasttree._core.common.node cimport FixedPointScale
from fasttree._core.common.types cimport bin_t, row_t

cdef enum:
    JOB_COLUMNS = 64  # a cache line of each row


cdef struct CountingJob:
    # The arguments of the inner loop: the rows of one class, in columns that lie close together.
    # Columns are numbered from the job's first.
    const bin_t* bins
    Py_ssize_t width
    const int32_t* offsets
    const bin_t* usual_bins
    uint8_t dense[JOB_COLUMNS]
    Py_ssize_t n_dense
    uint64_t sparse  # a bit for each column that is mostly in its usual bin
    Py_ssize_t last

    const row_t* rows
    const double* weights  # NULL to count rows
    const double* targets  # NULL for classes
    Py_ssize_t start
    Py_ssize_t stop

    void* cells  # the class's histogram
    bint is_32_bit  # its cells are 32-bit counts
    const FixedPointScale* scale
    int sign
    int simd_level


cdef void count_rows(CountingJob* job) noexcept nogil
