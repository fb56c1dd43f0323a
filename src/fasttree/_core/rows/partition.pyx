"""Sends a node's rows to its children, keeping their order."""

cimport cython
from libc.math cimport INFINITY, NAN
from libc.string cimport memchr

from fasttree._core.common.buffers cimport new_array
from fasttree._core.common.cpu cimport VECTOR_SLACK, split_reals, split_wholes
from fasttree._core.common.types cimport MAX_BINS, MISSING_RANK, bin_t, row_t
from fasttree._core.rows.node_columns cimport position_of, rank_of

cdef enum:
    NEIGHBOUR = 2  # in a bin next to the split or around it, so that the true value is needed
    ROWS_AT_ONCE = 512


cdef struct BinSides:
    # The arguments of `sides_from_bins`' inner loop.
    const bin_t* bins
    uint8_t* goes_left
    Py_ssize_t n
    bin_t last_left, neighbour, other_neighbour
    bin_t also_left  # the bin of missing values; or 0, which goes left anyway
    uint8_t has_neighbours


cdef extern from "cpu.h" nogil:
    """
    FT_FOR_EACH_SIMD_LEVEL(ft_bin_sides)
    """
    void bin_sides_on "ft_bin_sides_on"(int simd_level, BinSides* job)


cdef inline void bin_sides_job "ft_bin_sides"(void* pointer) noexcept nogil:
    cdef BinSides job = (<BinSides*>pointer)[0]
    cdef Py_ssize_t i
    cdef bin_t number
    cdef uint8_t is_left, is_neighbour
    for i in range(job.n):
        number = job.bins[i]
        is_left = (number <= job.last_left) | (number == job.also_left)
        is_neighbour = (number == job.neighbour) | (number == job.other_neighbour)
        job.goes_left[i] = NEIGHBOUR if is_neighbour & job.has_neighbours else is_left


@cython.final
cdef class Partition:
    """A `sides_from_` call sets `goes_left`, `split.below` and `split.above`; then `move_rows`."""

    def __cinit__(self, TreeRows rows not None, FeatureMatrix matrix not None, int simd_level):
        self.rows, self.matrix, self.simd_level = rows, matrix, simd_level
        self.goes_left = self.side_of_level = new_array(0, "u1")

    cdef int reserve(self, Py_ssize_t n_rows) except -1 nogil:
        if n_rows > self.goes_left.shape[0]:
            with gil:
                n_rows = max(n_rows, 4096)
                self.spare = new_array(n_rows + VECTOR_SLACK, "f8")
                self.goes_left = new_array(n_rows, "u1")
        return 0

    cdef int load_levels(self, SplitInfo split) except -1 nogil:
        """Sets `side_of_level` for the node's own levels, and for MISSING_RANK."""
        cdef Py_ssize_t i
        if not self.side_of_level.shape[0]:
            with gil:
                self.side_of_level = new_array(MISSING_RANK + 1, "u1")
        for i in range(split.n_levels):
            self.side_of_level[split.levels[i] >> 1] = split.levels[i] & 1
        self.side_of_level[<int>MISSING_RANK] = split.missing_left
        return 0

    cdef int sides_from_entries(
        self, const Node* node, SplitInfo split, const entry_t* entries, Py_ssize_t last
    ) except -1 nogil:
        """`entries` is the sorted column. If that is ordered, the split follows entry `last`."""
        cdef Py_ssize_t i, n = node.n_rows, left_anyway = MISSING_RANK if split.missing_left else -1
        cdef row_t neighbours[2]
        cdef double values[2]
        self.reserve(n)
        cdef uint8_t* goes_left = &self.goes_left[0]
        if split.n_levels:
            self.load_levels(split)
            for i in range(n):
                goes_left[position_of(entries[i])] = self.side_of_level[rank_of(entries[i])]
            return 0
        for i in range(2):
            neighbours[i] = self.rows.indices[node.start + position_of(entries[last + i])]
        self.matrix.gather(split.column, neighbours, 2, values)
        split.below, split.above = values[0], values[1]
        split.saw_missing = rank_of(entries[n - 1]) == MISSING_RANK
        for i in range(n):
            goes_left[position_of(entries[i])] = (i <= last) | (rank_of(entries[i]) == left_anyway)
        return 0

    cdef int sides_from_values(
        self, const Node* node, SplitInfo split, double threshold
    ) except -1 nogil:
        """Reads every cell. A split of levels ignores the threshold."""
        cdef double values[ROWS_AT_ONCE]
        cdef double below = NAN, above = NAN, value
        cdef Py_ssize_t start = 0, n = 0, i
        cdef bint saw_missing = False
        self.reserve(node.n_rows)
        if split.n_levels:
            self.load_levels(split)
        while start + n < node.n_rows:
            start += n
            n = min(ROWS_AT_ONCE, node.n_rows - start)
            self.matrix.gather(split.column, &self.rows.indices[node.start + start], n, values)
            for i in range(n):
                value = values[i]
                if value != value:
                    self.goes_left[start + i], saw_missing = split.missing_left, True
                elif split.n_levels:
                    self.goes_left[start + i] = self.side_of_level[<Py_ssize_t>value]
                else:
                    self.goes_left[start + i] = value <= threshold
                    below = value if (value <= threshold) & (not below >= value) else below
                    above = value if (value > threshold) & (not above <= value) else above
        split.below, split.above, split.saw_missing = below, above, saw_missing
        return 0

    cdef int sides_from_level_bins(self, NodeBins bins, SplitInfo split) except -1 nogil:
        """For a column in which each level has a bin."""
        cdef const bin_t* numbers = bins.of_column(split.column)
        cdef uint8_t sides[MAX_BINS]
        cdef Py_ssize_t i
        self.reserve(bins.n_rows)
        for i in range(split.n_levels):
            sides[split.levels[i] >> 1] = split.levels[i] & 1
        sides[bins.bins.edges.n_bins[split.column]] = split.missing_left
        cdef uint8_t* goes_left = &self.goes_left[0]
        for i in range(bins.n_rows):
            goes_left[i] = sides[numbers[i]]
        return 0

    cdef int sides_from_bins(
        self, NodeBins bins, SplitInfo split, int last_left, int first_right
    ) except -1 nogil:
        """The split lies between these bins; if they are the same, just above `split.below`."""
        cdef int column = split.column, missing_bin = bins.bins.edges.n_bins[column]
        cdef bint is_left_mixed = bins.bins.edges.is_mixed[column, last_left]
        cdef bint is_right_mixed = (
            first_right < missing_bin and bins.bins.edges.is_mixed[column, first_right]
        )
        self.reserve(bins.n_rows)
        cdef BinSides job = BinSides(
            bins.of_column(column), &self.goes_left[0], bins.n_rows, last_left,
            last_left if is_left_mixed else first_right,
            first_right if is_right_mixed else last_left,
            missing_bin if split.missing_left else 0,
            is_left_mixed or is_right_mixed,
        )
        bin_sides_on(self.simd_level, &job)

        cdef row_t positions[ROWS_AT_ONCE]
        cdef row_t indices[ROWS_AT_ONCE]
        cdef double values[ROWS_AT_ONCE]
        cdef double below = -INFINITY, above = INFINITY
        cdef uint8_t* found = NULL
        cdef Py_ssize_t i, n
        cdef bint is_left
        if job.has_neighbours:
            found = <uint8_t*>memchr(job.goes_left, NEIGHBOUR, job.n)
        while found:
            n = 0
            while found and n < ROWS_AT_ONCE:
                positions[n] = found - job.goes_left
                indices[n] = self.rows.indices[bins.start + positions[n]]
                found = <uint8_t*>memchr(found + 1, NEIGHBOUR, job.n - positions[n] - 1)
                n += 1
            self.matrix.gather(column, indices, n, values)
            for i in range(n):
                is_left = values[i] <= split.below if last_left == first_right else (
                    job.bins[positions[i]] == last_left
                )
                self.goes_left[positions[i]] = is_left
                below = max(below, values[i] if is_left else -INFINITY)
                above = min(above, INFINITY if is_left else values[i])
        # The bin of missing values has NaN as its sole value.
        split.below = below if is_left_mixed else bins.bins.edges.sole_value[column, last_left]
        split.above = above if is_right_mixed else bins.bins.edges.sole_value[column, first_right]
        return 0

    cdef void move_rows(self, const Node* node, Node* children) noexcept nogil:
        """Sets the children's `start` and `n_rows`."""
        cdef Py_ssize_t n_left, n = node.n_rows, start = node.start
        cdef const uint8_t* goes_left = &self.goes_left[0]
        cdef void* spare = &self.spare[0]
        n_left = split_wholes(self.simd_level, &self.rows.indices[start], n, goes_left, spare)
        if self.rows.is_regression:
            split_reals(self.simd_level, &self.rows.targets[start], n, goes_left, spare)
        else:
            split_wholes(self.simd_level, &self.rows.labels[start], n, goes_left, spare)
        if self.rows.is_weighted:
            split_reals(self.simd_level, &self.rows.weights[start], n, goes_left, spare)
        children[0].start, children[0].n_rows = start, n_left
        children[1].start, children[1].n_rows = start + n_left, n - n_left
