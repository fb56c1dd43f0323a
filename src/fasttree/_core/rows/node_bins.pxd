cimport cython
from libc.stdint cimport int32_t

from fasttree._core.common.node cimport Node
from fasttree._core.common.types cimport bin_t
from fasttree._core.data.binning cimport Bins
from fasttree._core.rows.tree_rows cimport TreeRows

cdef enum:
    KEPT_COLUMNS = 3


@cython.final
cdef class NodeBins:
    cdef Bins bins
    cdef TreeRows rows
    cdef bin_t[:, ::1] kept
    cdef int32_t kept_columns[KEPT_COLUMNS]
    cdef Py_ssize_t start, n_rows, n_read

    cdef int load(self, const Node* node) except -1 nogil
    cdef const bin_t* of_column(self, int32_t column) noexcept nogil
