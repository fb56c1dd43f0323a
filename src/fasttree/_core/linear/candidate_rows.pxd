from fasttree._core.common.node cimport Node
from fasttree._core.common.types cimport row_t
from fasttree._core.linear.candidates cimport Candidates
from fasttree._core.rows.tree_rows cimport TreeRows


cdef void draw_rows(
    Candidates* job, TreeRows rows, const Node* node, row_t* positions, row_t* indices
) noexcept nogil
