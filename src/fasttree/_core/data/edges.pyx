"""Where a column's bins begin. Any choice gives the same tree; a good one gives it sooner."""

from libc.float cimport DBL_MIN
from libc.math cimport INFINITY, NAN, fabs, floorf, isfinite, nextafterf

from fasttree._core.common.memory cimport allocate
from fasttree._core.common.types cimport MAX_BINS


cdef Edges* make_edges(Py_ssize_t n_columns, int max_bins) except NULL nogil:
    """One allocation for all columns. The vector search reads at least 32 edges."""
    cdef Py_ssize_t column, room = 32
    while room <= max_bins:
        room *= 2
    cdef Py_ssize_t n_bytes = room * (sizeof(double) + sizeof(float) + sizeof(uint8_t))
    cdef Edges* edges = <Edges*>allocate(n_columns * (sizeof(Edges) + n_bytes))
    for column in range(n_columns):
        edges[column].room = room
        edges[column].sole_value = <double*>(<char*>(edges + n_columns) + column * n_bytes)
        edges[column].tree = <float*>(edges[column].sole_value + room)
        edges[column].is_mixed = <uint8_t*>(edges[column].tree + room)
    return edges


cdef void choose_edges(
    Edges* edges, const double* sample, Py_ssize_t n, int max_bins, bint fits_float
) noexcept nogil:
    """Quantiles of a sorted sample, with each frequent value alone in its bin."""
    cdef float lowest[MAX_BINS]
    cdef Py_ssize_t i, n_distinct = 1, fill
    edges.offset, edges.scale = 0, 1
    if n and not fits_float:
        keep_keys_apart(edges, sample[n // 10], sample[n // 2], sample[n - 1 - n // 10])
    for i in range(1, n):
        n_distinct += sample[i] != sample[i - 1]

    fill = (n_distinct + max_bins - 1) // max_bins
    while not (
        cut(edges, lowest, sample, n, max_bins, fill, True)
        or (fill == 1 and cut(edges, lowest, sample, n, max_bins, fill, False))
    ):
        fill += fill // 8 + 1
    lay_out(edges, lowest)


cdef void give_each_level_a_bin(Edges* edges, int n_levels) noexcept nogil:
    cdef float lowest[MAX_BINS]
    cdef int level
    edges.offset, edges.scale, edges.n_bins = 0, 1, n_levels
    for level in range(n_levels):
        lowest[level] = edges.sole_value[level] = level
    lay_out(edges, lowest)
    edges.has_sole_values = False  # there is nothing to prove


cdef void keep_keys_apart(Edges* edges, double low, double median, double high) noexcept nogil:
    """Shifts or scales values that float32 would merge: timestamps, or 1e-60."""
    cdef double spread = high - low
    if isfinite(spread) and spread > DBL_MIN:
        if fabs(median) > 256 * spread:
            edges.offset = median
        if not 1e-20 < spread < 1e20:
            edges.scale = 1 / spread


cdef bint cut(
    Edges* edges, float* lowest, const double* sample, Py_ssize_t n, int max_bins,
    Py_ssize_t fill, bint fence,
) noexcept nogil:
    """Makes bins of about `fill` sampled values, or fails if that takes too many.

    With `fence`, a frequent value's bin ends right above it, so that a rare value that the sample
    missed cannot share it. For 0 0 0 1 1 1 4 5 and a fill of 3 the bins are: below 0, 0 (up to 1,
    since no whole number lies between), 1, and above 1.
    """
    cdef Py_ssize_t i = 0, stop, filled = 0
    cdef int last = 0
    cdef float key
    cdef bint is_frequent
    edges.sole_value[0], lowest[0] = NAN, NAN
    while i < n:
        key, stop = key_of(edges, sample[i]), i + 1
        while stop < n and key_of(edges, sample[stop]) == key:
            stop += 1
        is_frequent = stop - i >= fill
        if is_frequent or filled >= fill:
            if lowest[last] != key:
                last += 1
                if last == max_bins:
                    return False
            lowest[last], filled = key, 0
            edges.sole_value[last] = sample[i] if is_frequent else NAN
        filled += stop - i
        if is_frequent and key < INFINITY and (
            stop == n
            or fence and not (key == floorf(key) and key_of(edges, sample[stop]) == key + 1)
        ):
            last += 1
            if last == max_bins:
                return False
            lowest[last], edges.sole_value[last], filled = nextafterf(key, INFINITY), NAN, 0
        i = stop
    edges.n_bins = last + 1
    return True


cdef void lay_out(Edges* edges, const float* lowest) noexcept nogil:
    cdef int level, place, step, number
    edges.depth = 0
    while 1 << edges.depth < edges.n_bins:
        edges.depth += 1
    edges.has_sole_values = False
    for number in range(edges.room):
        edges.tree[number] = NAN
        if number >= edges.n_bins:
            edges.sole_value[number] = NAN
        edges.is_mixed[number] = edges.sole_value[number] != edges.sole_value[number]
        edges.has_sole_values |= not edges.is_mixed[number]
    for level in range(edges.depth):
        step = 1 << (edges.depth - level)
        for place in range(1 << level):
            number = place * step + step // 2
            if number < edges.n_bins:
                edges.tree[(1 << level) + place] = lowest[number]
