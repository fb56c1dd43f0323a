"""For a search above the grower: each column's best split of a node, and splits taken as given."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from fasttree._core.common.node cimport Node
from fasttree._core.common.types cimport MISSING_RANK
from fasttree._core.growth.node_search cimport NodeSearch
from fasttree._core.growth.splitter cimport OpenNode, Splitter
from fasttree._core.search.levels cimport Levels
from fasttree._core.search.request cimport NO_ROW, SplitInfo

import numpy as np


def best_of_each_column(Splitter splitter not None, OpenNode open_node not None):
    """(gain, column, below, above, missing_go_to_left, left_levels) of each that has one.

    The gain is in the impurity's units. The best comes first; of those that tie, the last column.
    The node is used up.
    """
    cdef NodeSearch search = splitter.search
    cdef SplitInfo split = search.split
    cdef Node node
    cdef list found = []
    splitter.take(open_node, &node)
    if not splitter.is_open(&node):
        return found
    with nogil:
        search.load(&node)
    for column in np.array(search.request.columns[:search.request.n_columns]).tolist():
        search.request.columns[0], search.request.n_columns = column, 1
        with nogil:
            search.find_split(&node)
        if split.gain >= 0:
            if split.row_below != NO_ROW:
                search.columns.matrix.gather(column, &split.row_below, 1, &split.below)
                search.columns.matrix.gather(column, &split.row_above, 1, &split.above)
            found.append((
                split.gain * splitter.rows.criterion.gain_unit(&node, 1), split.column, split.below,
                split.above, split.missing_left,
                left_levels_of(split),
            ))
    search.release(&node)
    tie = splitter.rows.criterion.tie * splitter.rows.criterion.gain_unit(&node, 1)
    return in_order_of_gain(found, tie)


cdef list in_order_of_gain(list found, double tie):
    """Gains that tie are made equal, since their last bits depend on the kind of search."""
    found.sort(reverse=True)
    for i in range(1, len(found)):
        if found[i][0] >= found[i - 1][0] - tie:
            found[i] = (found[i - 1][0], *found[i][1:])
    return sorted(found, reverse=True)


cdef object left_levels_of(SplitInfo split):
    levels = np.array(split.levels[:split.n_levels])
    return levels[levels & 1 == 1] >> 1 if split.n_levels else None


def split_as_given(
    Splitter splitter not None, OpenNode open_node not None, int32_t column, double threshold,
    bint missing_go_to_left, left_levels,
):
    """Splits the node whatever the limits say, and returns its two children.

    If all rows would take one side, that side is the node itself, untouched, and the other is None.
    """
    cdef NodeSearch search = splitter.search
    cdef SplitInfo split = search.split
    cdef Node node = open_node.node
    cdef Node children[2]
    if open_node.is_taken or open_node.rows is not splitter.rows:
        raise ValueError("the node was taken before, or is another tree's")
    if not 0 <= column < search.columns.matrix.n_columns:
        raise ValueError(f"the table has no column {column}")
    if (left_levels is None) != (search.columns.matrix.columns[column].n_levels == 0):
        raise ValueError(f"the split does not suit the kind of column {column}")
    split.column, split.missing_left, split.n_levels = column, missing_go_to_left, 0
    split.row_below, split.n_terms = NO_ROW, 0
    if left_levels is not None:
        read_levels(search, &node, set(np.asarray(left_levels).tolist()))
    with nogil:
        search.partition.sides_from_values(&node, split, threshold, NULL)
    n_left = np.count_nonzero(search.partition.goes_left[:node.n_rows])
    if n_left in (0, node.n_rows):
        return (open_node, None) if n_left else (None, open_node)
    if left_levels is None and split.below != split.below:
        raise ValueError("missing values that are split from all others must go right")

    open_node.drop_histogram()
    open_node.is_taken = True
    with nogil:
        splitter.make_children(&node, children, INFINITY)
    pair = OpenNode(), OpenNode()
    for side in range(2):
        child = <OpenNode>pair[side]
        child.node, child.rows, child.marks = children[side], splitter.rows, open_node.marks
    return pair


def make_leaf(Splitter splitter not None, OpenNode open_node not None):
    if open_node.is_taken or open_node.rows is not splitter.rows:
        raise ValueError("the node was taken before, or is another tree's")
    open_node.drop_histogram()
    open_node.is_taken = True
    splitter.records.add_node(&open_node.node, False)


cdef int read_levels(NodeSearch search, const Node* node, set left_levels) except -1:
    """Gives the split the levels that the node holds, each with its side."""
    cdef Levels levels = Levels(search.row_sums.stats)
    cdef SplitInfo split = search.split
    cdef Py_ssize_t i
    search.row_sums.load(node, search.rows.criterion.scale_of(node))
    search.row_sums.read_levels(levels, split.column)
    split.n_levels = levels.n - (levels.codes[levels.n - 1] == MISSING_RANK)
    split.reserve_levels(levels.n)
    for i in range(split.n_levels):
        split.levels[i] = 2 * levels.codes[i] + (levels.codes[i] in left_levels)
    return 0
