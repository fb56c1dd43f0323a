from fasttree._core.common.node cimport Node
from fasttree._core.linear.term cimport Slope
from fasttree._core.rows.tree_rows cimport TreeRows


cdef Slope take_out_slope(TreeRows rows, const Node* node, const double* values) noexcept nogil
