cimport cython

from fasttree._core.common.node cimport Node
from fasttree._core.growth.formula_splits cimport FormulaSearch
from fasttree._core.growth.large_nodes cimport LargeNodeSearch
from fasttree._core.growth.median_splits cimport MedianSearch
from fasttree._core.growth.oblique_splits cimport ObliqueSearch
from fasttree._core.growth.tally_nodes cimport TallySearch
from fasttree._core.growth.random_splits cimport RandomSearch
from fasttree._core.growth.sampling cimport ColumnSampler
from fasttree._core.growth.small_nodes cimport SmallNodeSearch
from fasttree._core.growth.sum_splits cimport SumSearch
from fasttree._core.rows.histogram cimport Histograms
from fasttree._core.rows.node_columns cimport NodeColumns
from fasttree._core.rows.partition cimport Partition
from fasttree._core.rows.row_sums cimport RowSums
from fasttree._core.rows.tree_rows cimport TreeRows
from fasttree._core.search.categories cimport CategoricalSearch
from fasttree._core.search.request cimport SearchRequest, SplitInfo, SplitRules


@cython.final
cdef class NodeSearch:
    cdef TreeRows rows
    cdef RowSums row_sums
    cdef NodeColumns columns
    cdef Histograms histograms  # None without bins
    cdef Partition partition
    cdef SplitRules rules
    cdef SearchRequest request
    cdef SplitInfo split
    cdef CategoricalSearch categories  # None if thresholds are drawn
    cdef LargeNodeSearch large  # None without bins
    cdef SmallNodeSearch small
    cdef TallySearch tally  # None if the weights or the rules do not allow it
    cdef MedianSearch medians  # None unless the criterion is the absolute error
    cdef ColumnSampler sampler  # None unless columns are drawn
    cdef RandomSearch random  # None unless thresholds are drawn too
    cdef ObliqueSearch oblique  # None but in an oblique forest; `random` takes what it leaves
    cdef SumSearch sums  # None unless splits may test sums of columns
    cdef FormulaSearch formulas  # None unless leaves are formulas
    cdef bint is_whole  # as the rows were when it was made
    cdef Py_ssize_t most_inherited  # columns; if more vary, a node sorts those that it draws
    cdef bint counts_all  # a histogram holds all varying columns, and so serves the children
    cdef bint is_sorted  # all varying columns of the loaded node are sorted

    cdef int begin(self, double min_weight_leaf) except -1
    cdef int load(self, Node* node) except -1 nogil
    cdef int make_request(self, Node* node) except -1 nogil
    cdef int draw(self, const Node* node) except -1 nogil
    cdef int find_split(self, Node* node) except -1 nogil
    cdef void prepare_level_test(self, const Node* node) noexcept nogil
    cdef int count(self, Node* node, SearchRequest columns) except -1 nogil
    cdef int hand_down(self, Node* node, Node* children, const bint* is_open) except -1 nogil
    cdef int hand_down_histogram(
        self, Node* node, Node* children, const bint* is_open
    ) except -1 nogil
    cdef void free_histogram(self, Node* node) noexcept nogil
    cdef double value_of(self, const Node* node) noexcept nogil
    cdef void release(self, Node* node) noexcept nogil
