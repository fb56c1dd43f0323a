"""Shows the tests the bounds that the screens gave in a small node's last search."""

from fasttree._core.common.types cimport POSITION_MASK
from fasttree._core.growth.node_search cimport NodeSearch
from fasttree._core.rows.sorted_scan cimport COLUMN_SHIFT, MISSING_LEFT
from fasttree._core.search.screen cimport GAIN_STEPS, Screen

import numpy as np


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


cdef Screen used_screen(NodeSearch search, bint of_subsets):
    if search.small is None:
        raise ValueError("random splits are not screened")
    cdef Screen screen = search.small.screen
    if of_subsets:
        screen = search.small.categories.subsets.screen
    if not screen.capacity:
        raise ValueError("nothing has been screened")
    return screen
