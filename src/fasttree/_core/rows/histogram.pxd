cimport cython
from libc.stdint cimport int32_t

from fasttree._core.data.binning cimport Bins
from fasttree._core.rows.counting cimport Tile
from fasttree._core.rows.tree_rows cimport Sample
from fasttree._core.search.node_stats cimport Basis, Tally
from fasttree._core.common.types cimport Node, amount_t

cdef enum:
    GROUP = 16  # bins that are bounded together first
    STEP_STRIDE = 264  # room for a step for each bin


cdef struct Histogram:
    # One allocation. Each class has a sheet of cells, with a cell for each bin of each column.
    Basis basis
    Py_ssize_t n_columns
    Py_ssize_t n_classes
    int32_t* columns  # those that still vary; the cells of the others are stale
    int32_t* classes
    char* sheets


cdef Histogram* without_sheets(const Histogram* histogram) except NULL nogil


@cython.final
cdef class Counter:
    cdef Sample sample
    cdef Bins bins
    cdef Tally tally
    cdef Py_ssize_t sheet_bytes
    cdef bint has_row_sheet  # weighted classes, where rows must be counted too

    cdef Histogram* create(self, Node* node, Basis basis, const Histogram* parent) except NULL nogil
    cdef void count(self, Histogram* histogram, const Node* node, int sign) noexcept nogil
    cdef Py_ssize_t choose_columns(
        self, Tile* tile, const int32_t* columns, Py_ssize_t most
    ) noexcept nogil
    cdef void subtract(self, Histogram* whole, const Histogram* part) noexcept nogil
    cdef void keep_loaded_classes(self, Histogram* histogram) noexcept nogil
    cdef Py_ssize_t read(
        self, const Histogram* histogram, Py_ssize_t column, int first, int stop, int step,
        amount_t* sums,
    ) noexcept nogil
