from fasttree._core.common.node cimport FixedPointScale, Node
from fasttree._core.criteria.base cimport Criterion
from fasttree._core.search.node_stats cimport spread_in


cdef inline bint are_fine_enough(
    const FixedPointScale* scale, const Node* node, Criterion criterion
) noexcept nogil:
    """Whether an ancestor's units are still far finer than this node's tie tolerance."""
    cdef double share = node.weight / scale.weight
    if not scale.is_whole and share < 2.0**-10:
        return False
    return not criterion.is_regression or (
        share * spread_in(scale, criterion.scale_of(node))**2 >= 2.0**-20
    )
