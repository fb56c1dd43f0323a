"""The inner loop of a histogram: adds rows to the cells of their bins."""

from libc.stdint cimport uint32_t
from libc.string cimport memset

from fasttree._core.common.cpu cimport lowest_bit, prefetch, unusual_bytes
from fasttree._core.common.types cimport sum_t
from fasttree._core.search.node_stats cimport add_target, fixed_weight

cdef enum:
    ROWS_AT_ONCE = 256
    PREFETCH_ROWS = 32


cdef extern from "cpu.h" nogil:
    """
    FT_FOR_EACH_SIMD_LEVEL(ft_count_rows)
    """
    void count_rows_on "ft_count_rows_on"(int simd_level, CountingJob* job)


cdef struct TargetSums:
    sum_t stats[4]

ctypedef fused cell_t:
    uint32_t  # classes with whole weights
    sum_t  # classes with other weights
    TargetSums  # regression


cdef void count_rows(CountingJob* job) noexcept nogil:
    count_rows_on(job.simd_level, job)


cdef inline void add(cell_t* cell, cell_t amount, int sign) noexcept nogil:
    cdef int stat
    if cell_t is TargetSums:
        for stat in range(4):
            cell.stats[stat] += sign * amount.stats[stat]
    else:
        cell[0] += sign * amount


cdef inline void add_rows(
    const CountingJob* shared, Py_ssize_t start, Py_ssize_t n, const cell_t* amounts,
    Py_ssize_t step,
) noexcept nogil:
    """Four rows at a time share the work of finding a column. `step` is 0 for equal amounts.

    A sparse column's usual bin gets every row at the end, so only exceptions need a visit.
    """
    cdef CountingJob job = shared[0]
    cdef const row_t* rows = job.rows + start
    cdef Py_ssize_t i, j, k, column
    cdef const bin_t* row[4]
    cdef cell_t amount[4]
    cdef cell_t together, total
    cdef cell_t* cells
    cdef uint64_t unusual
    memset(&total, 0, sizeof(cell_t))
    for i in range(0, n, 4):
        if start + i + PREFETCH_ROWS + 4 <= job.stop:
            for k in range(4):
                prefetch(job.bins + rows[i + k + PREFETCH_ROWS] * job.width)
                prefetch(job.bins + rows[i + k + PREFETCH_ROWS] * job.width + job.last)
        for k in range(4):
            row[k], amount[k] = job.bins + rows[i + k] * job.width, amounts[(i + k) * step]
        for j in range(job.n_dense):
            column = shared.dense[j]
            cells = <cell_t*>job.cells + job.offsets[column]
            for k in range(4):
                add(cells + row[k][column], amount[k], 1)
        if not job.sparse:
            continue
        together = amount[0]
        for k in range(1, 4):
            add(&together, amount[k], 1)
        add(&total, together, 1)
        unusual = unusual_bytes(job.simd_level, row, job.usual_bins, job.sparse)
        while unusual:
            column, unusual = lowest_bit(unusual), unusual & (unusual - 1)
            cells = <cell_t*>job.cells + job.offsets[column]
            for k in range(4):
                add(cells + row[k][column], amount[k], 1)
            add(cells + job.usual_bins[column], together, -1)
    while job.sparse:
        column, job.sparse = lowest_bit(job.sparse), job.sparse & (job.sparse - 1)
        add(<cell_t*>job.cells + job.offsets[column] + job.usual_bins[column], total, 1)


cdef inline void add_one_row(
    const CountingJob* job, Py_ssize_t position, cell_t amount
) noexcept nogil:
    cdef const bin_t* row = job.bins + job.rows[position] * job.width
    cdef uint64_t sparse = job.sparse
    cdef Py_ssize_t j, column
    for j in range(job.n_dense):
        column = job.dense[j]
        add(<cell_t*>job.cells + job.offsets[column] + row[column], amount, 1)
    while sparse:
        column, sparse = lowest_bit(sparse), sparse & (sparse - 1)
        add(<cell_t*>job.cells + job.offsets[column] + row[column], amount, 1)


cdef inline void add_all(
    const CountingJob* job, Py_ssize_t start, Py_ssize_t n, const cell_t* amounts, Py_ssize_t step
) noexcept nogil:
    cdef Py_ssize_t i
    add_rows(job, start, n - n % 4, amounts, step)
    for i in range(n - n % 4, n):
        add_one_row(job, start + i, amounts[i * step])


cdef inline void count_job "ft_count_rows"(void* pointer) noexcept nogil:
    cdef const CountingJob* job = <CountingJob*>pointer
    cdef FixedPointScale scale = job.scale[0]
    cdef const double* weights = job.weights
    cdef const double* targets = job.targets
    cdef uint32_t one_row = job.sign
    cdef sum_t sign = job.sign
    cdef uint32_t whole_sums[ROWS_AT_ONCE]
    cdef sum_t weight_sums[ROWS_AT_ONCE]
    cdef sum_t sums[4]
    cdef TargetSums target_sums[ROWS_AT_ONCE]
    cdef Py_ssize_t start = job.start, n, i, stat
    if job.is_32_bit and not weights:
        add_all(job, start, job.stop - start, <const uint32_t*>&one_row, 0)
        return
    while start < job.stop:
        n = min(ROWS_AT_ONCE, job.stop - start)
        if targets:
            for i in range(n):
                sums[:] = [0, 0, 0, 0]
                add_target(&scale, sums, targets, weights, start + i)
                for stat in range(4):
                    target_sums[i].stats[stat] = sign * sums[stat]
            add_all(job, start, n, <const TargetSums*>target_sums, 1)
        elif job.is_32_bit:
            for i in range(n):
                whole_sums[i] = one_row * <int32_t>weights[start + i]
            add_all(job, start, n, <const uint32_t*>whole_sums, 1)
        else:
            for i in range(n):
                weight_sums[i] = sign * (
                    fixed_weight(&scale, weights[start + i]) if weights else 1
                )
            add_all(job, start, n, <const sum_t*>weight_sums, 1)
        start += n
