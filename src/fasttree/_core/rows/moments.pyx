"""The inner loops that weigh a node's rows, and find their targets' mean and variance."""

from libc.stdint cimport int32_t

cdef enum:
    LANES = 32  # fewer would be unrolled, and then not vectorised


cdef extern from "cpu.h" nogil:
    """
    FT_FOR_EACH_SIMD_LEVEL(ft_sum_powers)
    FT_FOR_EACH_SIMD_LEVEL(ft_sum_whole)
    """
    void sum_powers_on "ft_sum_powers_on"(int simd_level, Powers* job)
    void sum_whole_on "ft_sum_whole_on"(int simd_level, Powers* job)


cdef inline void add_powers(Powers* job, const double* weights, bint divides) noexcept nogil:
    """The sums have the same terms in the same order on every SIMD level."""
    cdef double firsts[LANES]
    cdef double seconds[LANES]
    cdef Py_ssize_t k, start = 0, half = LANES // 2
    for k in range(LANES):
        firsts[k] = seconds[k] = 0
    while start < job.n:
        for k in range(min(job.n - start, LANES)):
            add_row(job, weights, divides, start + k, firsts + k, seconds + k)
        start += LANES
    while half:
        for k in range(half):
            firsts[k], seconds[k] = firsts[k] + firsts[k + half], seconds[k] + seconds[k + half]
        half //= 2
    job.first, job.second = firsts[0], seconds[0]
    if not divides:
        job.first, job.second = job.first / job.weight, job.second / job.weight


cdef inline void add_row(
    const Powers* job, const double* weights, bint divides, Py_ssize_t i, double* first,
    double* second,
) noexcept nogil:
    cdef double offset = job.targets[i] * job.around.scale - job.around.mean
    cdef double weight = weights[i] if weights else 1
    cdef double term = (weight / job.weight if divides else weight) * offset
    first[0] += term
    second[0] += term * offset


cdef inline void sum_powers_job "ft_sum_powers"(void* pointer) noexcept nogil:
    """Constant arguments give each case a loop without a branch."""
    cdef Powers job = (<Powers*>pointer)[0]
    if not job.weights:
        add_powers(&job, NULL, False)
    elif job.is_whole:
        add_powers(&job, job.weights, False)
    else:  # weights of any size are divided first, so that no product leaves the range
        add_powers(&job, job.weights, True)
    (<Powers*>pointer)[0] = job


cdef inline void sum_whole_job "ft_sum_whole"(void* pointer) noexcept nogil:
    """Sets `weight`. Whole numbers may be added in any order, as integers."""
    cdef Powers* job = <Powers*>pointer
    cdef int32_t total = 0
    cdef Py_ssize_t i
    for i in range(job.n):
        total += <int32_t>job.weights[i]
    job.weight = total


cdef void sum_powers(int simd_level, Powers* job) noexcept nogil:
    sum_powers_on(simd_level, job)


cdef double sum_whole(int simd_level, const double* weights, Py_ssize_t n) noexcept nogil:
    """Of whole weights, whose sum fits 31 bits."""
    cdef Powers job
    job.weights, job.n = weights, n
    sum_whole_on(simd_level, &job)
    return job.weight
