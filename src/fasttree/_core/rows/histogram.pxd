cimport cython
from libc.stdint cimport int32_t, uint8_t, uint32_t

from fasttree._core.common.node cimport FixedPointScale, Node
from fasttree._core.common.types cimport sum_t
from fasttree._core.data.binning cimport Bins
from fasttree._core.rows.counting cimport CountingJob
from fasttree._core.rows.row_sums cimport RowSums
from fasttree._core.rows.tree_rows cimport TreeRows
from fasttree._core.search.node_stats cimport NodeStats
from fasttree._core.search.ranges cimport Ranges
from fasttree._core.search.request cimport SearchRequest

cdef enum:
    GROUP = 16  # bins that are bounded together first


@cython.final
cdef class Histograms:
    cdef Bins bins
    cdef RowSums row_sums
    cdef TreeRows rows
    cdef NodeStats stats
    # A slot holds one node's histogram: for each of its classes, a cell for each bin of each
    # column. Weighted classes may have a further set of cells that counts the rows.
    cdef sum_t[::1] sums  # a cell is one sum, or four in regression
    cdef uint32_t[::1] counts  # the same memory, where a cell sums whole weights
    cdef bint is_32_bit, has_row_counts
    cdef Py_ssize_t first_word, class_words, slot_words  # in 64-bit words
    cdef list returned  # slots that other threads are done with; the GIL guards the list
    # By slot:
    cdef uint8_t[::1] is_used
    cdef FixedPointScale[::1] scales
    cdef int32_t[::1] n_classes
    cdef int32_t[:, ::1] classes

    cdef inline Py_ssize_t word_of(self, Py_ssize_t slot, Py_ssize_t index) noexcept nogil:
        """Where the cells of the slot's `index`-th class start."""
        return self.first_word + slot * self.slot_words + index * self.class_words

    cdef int enlarge(self, Py_ssize_t n_slots) except -1
    cdef int free_returned(self) except -1
    cdef int claim(self) except -1 nogil
    cdef int create(
        self, const Node* node, FixedPointScale scale, SearchRequest columns
    ) except -1 nogil
    cdef int move_from(self, Histograms other, int slot) except -1
    cdef void count(
        self, int slot, SearchRequest columns, Py_ssize_t start, Py_ssize_t stop, int sign
    ) noexcept nogil
    cdef Py_ssize_t choose_columns(
        self, CountingJob* job, const int32_t* columns, Py_ssize_t most
    ) noexcept nogil
    cdef void merge(self, int slot, Histograms other, int other_slot, int sign) noexcept nogil
    cdef void load(self, const Node* node, int32_t any_column, Ranges ranges) noexcept nogil
    cdef void read(
        self, int slot, int32_t column, int first, int stop, int step, Ranges ranges
    ) noexcept nogil
    cdef bint has_other_bins(self, int slot, int32_t column, int number) noexcept nogil
    cdef sum_t read_bin(self, int slot, int32_t column, int number, sum_t* sums) noexcept nogil
