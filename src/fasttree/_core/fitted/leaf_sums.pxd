# Adds the values of packed leaves to the sums of the rows that reached them.

from libc.stdint cimport uint32_t

from fasttree._core.common.types cimport row_t
from fasttree._core.fitted.packed cimport FIRST_MIXED, Parts, double_at, mixed_of


cdef inline void add_values(
    const Parts* tree, uint32_t* leaves, Py_ssize_t n, double factor, Py_ssize_t width,
    double* sums, const row_t* rows,
) noexcept nogil:
    cdef const char* values = tree.leaves
    cdef Py_ssize_t i, k
    cdef uint32_t room[3]
    if tree.is_dense:
        for k in range(width):
            for i in range(n):
                sums[(rows[i] if rows else i) * width + k] += factor * double_at(
                    values + (leaves[i] * width + k) * sizeof(double)
                )
        return
    for i in range(n):  # a loop of its own, in which no branch waits for memory
        leaves[i] = (<const uint32_t*>values)[leaves[i]]
    for i in range(n):
        if leaves[i] < FIRST_MIXED:
            sums[(rows[i] if rows else i) * width + leaves[i]] += factor
        else:
            add_shares(
                mixed_of(tree, leaves[i], room), factor, sums + (rows[i] if rows else i) * width
            )


cdef inline void add_shares(const uint32_t* mixed, double factor, double* sums) noexcept nogil:
    cdef Py_ssize_t k, n = mixed[0] & 0xFFFF
    cdef double total = mixed[0] >> 16
    if total:
        for k in range(1, n + 1):
            sums[mixed[k] & 0xFFFF] += factor * ((mixed[k] >> 16) / total)
    else:
        for k in range(1, n + 1):
            sums[mixed[3 * k]] += factor * (double_at(mixed + 3 * k + 1) / double_at(mixed + 1))
