"""Shows the tests the bounds that choose which splits get an exact score."""

from fasttree._core.common.types cimport POSITION_MASK, sum_t
from fasttree._core.growth.node_search cimport NodeSearch
from fasttree._core.growth.splitter cimport OpenNode
from fasttree._core.rows.row_sums cimport RowSums
from fasttree._core.rows.sorted_scan cimport COLUMN_SHIFT, MISSING_LEFT
from fasttree._core.rows.value_bounds cimport ValueBounds
from fasttree._core.search.screen cimport GAIN_STEPS, Screen

import numpy as np


def screen_every_node(NodeSearch search not None):
    search.tally = None


def threshold_bounds(NodeSearch search not None):
    """Four arrays, for the splits of the columns that were screened last.

    They hold a split's column as an index into the request, how many rows with a value go left,
    whether missing values go left, and the bound.
    """
    cdef Screen screen = used_screen(search, False)
    ids = np.array(screen.ids[:screen.n])
    bounds = np.divide(screen.bounds[:screen.n], GAIN_STEPS)
    orders = search.small.scan.last_order - (ids >> COLUMN_SHIFT)
    return orders, (ids & POSITION_MASK) + 1, ids & MISSING_LEFT > 0, bounds


def subset_bounds(NodeSearch search not None):
    """The bound of each mask of levels; `subsets.pyx` says which levels a mask sends left."""
    cdef Screen screen = used_screen(search, True)
    return np.divide(screen.bounds[:screen.n], GAIN_STEPS)


def value_bounds(NodeSearch search not None, OpenNode open_node not None, Py_ssize_t start):
    """With many classes: a large node's bounds after each sorted row of column 0, from `start`."""
    cdef RowSums sums = search.row_sums
    cdef ValueBounds bounds = ValueBounds(sums)
    cdef sum_t[::1] left = np.zeros(sums.stats.totals.shape[0], np.int64)
    if open_node.rows is not search.rows:
        raise ValueError("the node is another tree's")
    sums.sum_node(&open_node.node)
    stop = sums.sorter.sort_cells(sums.matrix, 0, &sums.rows.indices[sums.start], sums.n_rows)
    if not (bounds.is_worthwhile() and 0 <= start < stop - 1):
        raise ValueError("the node has too few classes or rows")
    sums.add(&left[0], &sums.sorter.items[0], start)
    bounds.compute(&left[0], start, stop)
    return np.array(bounds.bounds[start:stop - 1])


cdef Screen used_screen(NodeSearch search, bint of_subsets):
    if search.small is None:
        raise ValueError("random splits are not screened")
    cdef Screen screen = search.small.screen
    if of_subsets:
        screen = search.small.categories.subsets.screen
    if not screen.capacity:
        raise ValueError("nothing has been screened")
    return screen
