cimport cython
from libc.stdint cimport int32_t, int64_t

from fasttree._core.common.node cimport Node
from fasttree._core.rows.node_columns cimport NodeColumns
from fasttree._core.rows.tallies cimport Tallies
from fasttree._core.search.levels cimport Levels
from fasttree._core.search.tally cimport TALLY_BLOCK, tally_t

# A split's id holds these, from the highest bits down, so that the highest id wins a tie: its
# column's order, its variant plus 1, its index, and 1 if missing values go right.
cdef enum:
    ORDER_SHIFT = 32
    VARIANT_SHIFT = 18
    INDEX_SHIFT = 1


@cython.final
cdef class Cuts:
    cdef NodeColumns columns
    cdef Tallies tallies
    # The splits that were listed: the tally of each one's left side, its id, and room for its gain.
    cdef tally_t[::1] lefts
    cdef int64_t[::1] ids
    cdef double[::1] gains
    cdef Py_ssize_t n
    cdef tally_t[::1] by_rank  # zeros between calls
    cdef tally_t[::1] by_level  # of the categorical column that was read last

    cdef inline int reserve(self, Py_ssize_t n) except -1 nogil:
        """Makes room for `n` further splits, and a block after them."""
        if self.n + n + TALLY_BLOCK > self.gains.shape[0]:
            self.enlarge(2 * (self.n + n + TALLY_BLOCK))
        return 0

    cdef inline int add(self, tally_t left, int64_t split_id) except -1 nogil:
        self.reserve(1)
        self.lefts[self.n], self.ids[self.n] = left, split_id
        self.n += 1
        return 0

    cdef int enlarge(self, Py_ssize_t n) except -1 nogil
    cdef int32_t add_thresholds(
        self, const Node* node, const int32_t* columns, int32_t order, Py_ssize_t enough
    ) except -1 nogil
    cdef int read_levels(self, const Node* node, int32_t column, Levels levels) except -1 nogil
