cimport cython
from libc.stdint cimport int32_t, int64_t, uint16_t

from fasttree._core.search.best_split cimport Contest
from fasttree._core.search.categories cimport LevelSearch
from fasttree._core.rows.sorted_columns cimport Lists
from fasttree._core.common.memory cimport Scratch
from fasttree._core.common.interrupt cimport InterruptCheck
from fasttree._core.rows.tree_rows cimport Sample
from fasttree._core.search.screen cimport Screen
from fasttree._core.data.matrix cimport FeatureMatrix
from fasttree._core.search.node_stats cimport Tally
from fasttree._core.common.types cimport Node, amount_t, entry_t, row_t


cdef struct Run:
    # The cuts of one list with its missing values on one side.
    const entry_t* entries
    int32_t column
    int32_t n_missing_left
    int32_t first  # a cut follows an entry from `first` to `stop`, if the next has another rank
    int32_t stop
    Py_ssize_t end  # of its splits in the screen


@cython.final
cdef class ListSearch:
    cdef FeatureMatrix table
    cdef Sample sample
    cdef Tally tally
    cdef Contest contest
    cdef LevelSearch levels
    cdef InterruptCheck interrupt
    cdef Scratch memory
    cdef Screen screen
    cdef const Lists* lists
    cdef Run* runs
    cdef Py_ssize_t n_runs
    cdef int64_t* amounts  # each row's pair, packed so that one addition sums both
    cdef int64_t* pairs
    cdef uint16_t* lasts  # the entry that each screened split follows
    cdef row_t* places
    cdef double* codes
    cdef amount_t* left

    cdef int search(self, Node* node) except -1 nogil
    cdef bint split_pair(self, Node* node) noexcept nogil
    cdef int make_room(self) except -1 nogil
    cdef void weigh_rows(self, Py_ssize_t plane) noexcept nogil
    cdef void add_run(self, Py_ssize_t j, Py_ssize_t n_present, bint missing_left) noexcept nogil
    cdef Py_ssize_t scan(self, const Run* run, Py_ssize_t n) noexcept nogil
    cdef bint settle_runs(self) except -1 nogil
    cdef bint enter_shortlist(self, int32_t lowest, int32_t highest) except -1 nogil
    cdef void add_entries(self, const entry_t* entries, Py_ssize_t n) noexcept nogil
    cdef void leave_out_entries(self, const entry_t* entries, Py_ssize_t n) noexcept nogil
    cdef int load_levels(self, const entry_t* entries) except -1 nogil
    cdef void record(self, Node* node, Py_ssize_t last) noexcept nogil
