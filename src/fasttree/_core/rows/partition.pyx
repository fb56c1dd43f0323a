"""Sends a node's rows to its children, keeping their order."""

cimport cython
from libc.math cimport INFINITY, NAN
from libc.stdint cimport int32_t
from libc.string cimport memchr, memset

from fasttree._core.common.buffers cimport new_array
from fasttree._core.common.cpu cimport VECTOR_SLACK, split_reals, split_wholes
from fasttree._core.common.types cimport MAX_BINS, MISSING_RANK, POSITION_BITS, bin_t, row_t
from fasttree._core.rows.entries cimport position_of, rank_of
from fasttree._core.rows.sides cimport (
    NEIGHBOUR, BinSides, RankSides, ValueSides, bin_sides, rank_sides, value_sides,
)

cdef enum:
    ROWS_AT_ONCE = 512
    FEW_ROWS = 32  # so many sides are set without a call
    SCALAR_ROWS = 4  # so few are moved faster without vectors


cdef inline Py_ssize_t move_few(
    TreeRows rows, Py_ssize_t start, Py_ssize_t n, const uint8_t* goes_left
) noexcept nogil:
    """Moves each row that goes left up to the front, past those that go right."""
    cdef row_t* indices = &rows.indices[start]
    cdef int32_t* labels = NULL if rows.is_regression else &rows.labels[start]
    cdef double* targets = rows.targets_from(start)
    cdef double* weights = rows.weights_from(start)
    cdef Py_ssize_t i, j, n_left = 0
    for i in range(n):
        if goes_left[i]:
            for j in range(i, n_left, -1):
                indices[j], indices[j - 1] = indices[j - 1], indices[j]
                if labels:
                    labels[j], labels[j - 1] = labels[j - 1], labels[j]
                else:
                    targets[j], targets[j - 1] = targets[j - 1], targets[j]
                if weights:
                    weights[j], weights[j - 1] = weights[j - 1], weights[j]
            n_left += 1
    return n_left


@cython.final
cdef class Partition:
    """A `sides_from_` call sets `goes_left` and the values next to the split; then `move_rows`."""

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

    cdef int sides_from_levels(
        self, const Node* node, SplitInfo split, const entry_t* entries
    ) except -1 nogil:
        """`entries` is the categorical column, in any order."""
        cdef Py_ssize_t i, n = node.n_rows
        self.reserve(n)
        self.load_levels(split)
        cdef uint8_t* goes_left = &self.goes_left[0]
        cdef const uint8_t* side_of_level = &self.side_of_level[0]
        for i in range(n):
            goes_left[position_of(entries[i])] = side_of_level[rank_of(entries[i])]
        return 0

    cdef int sides_from_sorted(
        self, const Node* node, SplitInfo split, const entry_t* entries, Py_ssize_t last
    ) except -1 nogil:
        """The split follows entry `last`. Only the rows of the smaller side are visited."""
        cdef Py_ssize_t i, n = node.n_rows, start = last + 1, stop = n
        cdef bint is_left_smaller = 2 * start < n
        self.reserve(n)
        cdef uint8_t* goes_left = &self.goes_left[0]
        split.row_below = self.rows.indices[node.start + position_of(entries[last])]
        split.row_above = self.rows.indices[node.start + position_of(entries[last + 1])]
        split.saw_missing = rank_of(entries[n - 1]) == MISSING_RANK
        if n <= FEW_ROWS:
            memset(goes_left, not is_left_smaller, FEW_ROWS)
        else:
            memset(goes_left, not is_left_smaller, n)
        if is_left_smaller:
            start, stop = 0, start
        for i in range(start, stop):
            goes_left[position_of(entries[i])] = is_left_smaller
        while split.missing_left and rank_of(entries[n - 1]) == MISSING_RANK:
            n -= 1
            goes_left[position_of(entries[n])] = True
        return 0

    cdef int sides_from_ranks(
        self, const Node* node, SplitInfo split, const entry_t* entries, Py_ssize_t last_rank
    ) except -1 nogil:
        """For a column that is not sorted, so that its entries are by position."""
        self.reserve(node.n_rows)
        cdef RankSides job = RankSides(
            entries, &self.goes_left[0], node.n_rows, <entry_t>(last_rank + 1) << POSITION_BITS,
            MISSING_RANK if split.missing_left else 0, 0, 0, 0,
        )
        rank_sides(self.simd_level, &job)
        split.row_below = self.rows.indices[node.start + position_of(job.below)]
        split.row_above = self.rows.indices[node.start + position_of(job.above)]
        split.saw_missing = rank_of(job.highest) == MISSING_RANK
        return 0

    cdef int sides_from_values(
        self, const Node* node, SplitInfo split, double threshold, const double* values
    ) except -1 nogil:
        """Reads `values` if they are NULL. A split of levels ignores the threshold."""
        cdef Py_ssize_t i, n = node.n_rows
        self.reserve(n)
        if not values:
            values = &self.spare[0]
            self.matrix.gather(split.column, &self.rows.indices[node.start], n, &self.spare[0])
        cdef ValueSides job = ValueSides(
            values, &self.goes_left[0], n, threshold, split.missing_left, NAN, NAN, False
        )
        if split.n_levels:
            self.load_levels(split)
            for i in range(n):
                job.saw_missing |= values[i] != values[i]
                self.goes_left[i] = self.side_of_level[
                    <Py_ssize_t>(values[i] if values[i] >= 0 else <double>MISSING_RANK)
                ]
        else:
            value_sides(self.simd_level, &job)
        split.below, split.above, split.saw_missing = job.below, job.above, job.saw_missing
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
        bin_sides(self.simd_level, &job)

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
        if n <= SCALAR_ROWS:
            n_left = move_few(self.rows, start, n, goes_left)
        else:
            n_left = split_wholes(self.simd_level, &self.rows.indices[start], n, goes_left, spare)
            if self.rows.is_regression:
                split_reals(self.simd_level, &self.rows.targets[start], n, goes_left, spare)
            else:
                split_wholes(self.simd_level, &self.rows.labels[start], n, goes_left, spare)
            if self.rows.is_weighted:
                split_reals(self.simd_level, &self.rows.weights[start], n, goes_left, spare)
        children[0].start, children[0].n_rows = start, n_left
        children[1].start, children[1].n_rows = start + n_left, n - n_left
