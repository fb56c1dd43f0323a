from fasttree._core.common.node cimport Moments


cdef struct Powers:
    # The arguments of the inner loop, and then its answers.
    const double* targets
    const double* weights  # may be NULL
    Py_ssize_t n
    double weight
    bint is_whole
    Moments around
    double first, second  # the mean offset of the scaled targets, and the mean squared one


cdef void sum_powers(int simd_level, Powers* job) noexcept nogil
cdef double sum_whole(int simd_level, const double* weights, Py_ssize_t n) noexcept nogil
