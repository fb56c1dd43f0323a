"""The inner loop of a histogram: adds rows to the cells of their bins."""

from libc.stdint cimport uint32_t
from libc.string cimport memset

from fasttree._core.common.cpu cimport lowest_bit, prefetch, unusual_bytes
from fasttree._core.search.node_stats cimport add_target, mass_of
from fasttree._core.common.types cimport amount_t

cdef enum:
    ROWS_AT_ONCE = 256
    LOOKAHEAD = 32


cdef extern from "cpu.h" nogil:
    """
    FT_FOR_EACH_PATH(ft_count_tile)
    """
    void count_tile_on "ft_count_tile_on"(int path, Tile* job)


cdef struct Quad:
    amount_t planes[4]

ctypedef fused sum_t:
    uint32_t  # unweighted classes
    amount_t  # weighted classes
    Quad  # regression


cdef void count_tile(Tile* tile) noexcept nogil:
    count_tile_on(tile.path, tile)


cdef inline void add(sum_t* cell, sum_t amount, int sign) noexcept nogil:
    cdef int plane
    if sum_t is Quad:
        for plane in range(4):
            cell.planes[plane] += sign * amount.planes[plane]
    else:
        cell[0] += sign * amount


cdef inline void add_rows(
    const Tile* job, Py_ssize_t start, Py_ssize_t n, const sum_t* amounts, Py_ssize_t step
) noexcept nogil:
    """Four rows at a time share the work of finding a column. `step` is 0 for equal amounts.

    A sparse column's usual bin gets every row at the end, so only exceptions need a visit.
    """
    cdef Tile tile = job[0]
    cdef const row_t* rows = tile.rows + start
    cdef Py_ssize_t i, j, k, column
    cdef const bin_t* row[4]
    cdef sum_t amount[4]
    cdef sum_t together, total
    cdef sum_t* cells
    cdef uint64_t unusual
    memset(&total, 0, sizeof(sum_t))
    for i in range(0, n, 4):
        if start + i + LOOKAHEAD + 4 <= tile.stop:
            for k in range(4):
                prefetch(tile.codes + rows[i + k + LOOKAHEAD] * tile.width)
                prefetch(tile.codes + rows[i + k + LOOKAHEAD] * tile.width + tile.last)
        for k in range(4):
            row[k], amount[k] = tile.codes + rows[i + k] * tile.width, amounts[(i + k) * step]
        for j in range(tile.n_dense):
            column = job.dense[j]
            cells = <sum_t*>tile.sheet + tile.offsets[column]
            for k in range(4):
                add(cells + row[k][column], amount[k], 1)
        if not tile.sparse:
            continue
        together = amount[0]
        for k in range(1, 4):
            add(&together, amount[k], 1)
        add(&total, together, 1)
        unusual = unusual_bytes(tile.path, row, tile.usual_bins, tile.sparse)
        while unusual:
            column, unusual = lowest_bit(unusual), unusual & (unusual - 1)
            cells = <sum_t*>tile.sheet + tile.offsets[column]
            for k in range(4):
                add(cells + row[k][column], amount[k], 1)
            add(cells + tile.usual_bins[column], together, -1)
    while tile.sparse:
        column, tile.sparse = lowest_bit(tile.sparse), tile.sparse & (tile.sparse - 1)
        add(<sum_t*>tile.sheet + tile.offsets[column] + tile.usual_bins[column], total, 1)


cdef inline void add_one_row(const Tile* tile, Py_ssize_t place, sum_t amount) noexcept nogil:
    cdef const bin_t* row = tile.codes + tile.rows[place] * tile.width
    cdef uint64_t sparse = tile.sparse
    cdef Py_ssize_t j, column
    for j in range(tile.n_dense):
        column = tile.dense[j]
        add(<sum_t*>tile.sheet + tile.offsets[column] + row[column], amount, 1)
    while sparse:
        column, sparse = lowest_bit(sparse), sparse & (sparse - 1)
        add(<sum_t*>tile.sheet + tile.offsets[column] + row[column], amount, 1)


cdef inline void add_all(
    const Tile* tile, Py_ssize_t start, Py_ssize_t n, const sum_t* amounts, Py_ssize_t step
) noexcept nogil:
    cdef Py_ssize_t i
    add_rows(tile, start, n - n % 4, amounts, step)
    for i in range(n - n % 4, n):
        add_one_row(tile, start + i, amounts[i * step])


cdef inline void count_here "ft_count_tile"(void* job) noexcept nogil:
    cdef const Tile* tile = <Tile*>job
    cdef Basis basis = tile.basis[0]
    cdef const double* weights = tile.weights
    cdef const double* targets = tile.targets
    cdef uint32_t one_row = tile.sign
    cdef amount_t sign = tile.sign
    cdef amount_t masses[ROWS_AT_ONCE]
    cdef amount_t sums[4]
    cdef Quad quads[ROWS_AT_ONCE]
    cdef Py_ssize_t start = tile.start, n, i, plane
    if tile.is_narrow:
        add_all(tile, start, tile.stop - start, <const uint32_t*>&one_row, 0)
        return
    while start < tile.stop:
        n = min(ROWS_AT_ONCE, tile.stop - start)
        if targets:
            for i in range(n):
                sums[:] = [0, 0, 0, 0]
                add_target(&basis, sums, targets, weights, start + i)
                for plane in range(4):
                    quads[i].planes[plane] = sign * sums[plane]
            add_all(tile, start, n, <const Quad*>quads, 1)
        else:
            for i in range(n):
                masses[i] = sign * (mass_of(&basis, weights[start + i]) if weights else 1)
            add_all(tile, start, n, <const amount_t*>masses, 1)
        start += n
