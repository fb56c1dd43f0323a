"""All that decides a tree, but for the cells. Every back end grows the same tree from it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fasttree._types import Floats
from fasttree.schema.target import Target
from fasttree.tree.criteria import Criterion
from fasttree.tree.flat import Tree
from fasttree.tree.levels import RareLevels
from fasttree.tree.limits import FeatureSampling, Limits
from fasttree.tree.linear import LinearSettings
from fasttree.tree.splits import GivenSplit

NO_ROWS = "There are no rows with a positive weight to grow a tree from."


class Request(NamedTuple):
    target: Target  # of all rows of the table; a row of weight 0 is absent
    criterion: Criterion
    limits: Limits
    rows: NDArray[np.integer] | None = None  # they may repeat; None is all
    sampling: FeatureSampling | None = None
    monotonic_cst: NDArray[np.int8] | None = None  # restricts the splits, and clips no value
    given: GivenSplit | None = None  # exactly these splits, less any that sends all rows one way
    linear: LinearSettings | None = None  # for sums of columns in splits or leaves
    # A table's `grow_many` sees to these; `grow` does not read them.
    rare_levels: RareLevels = ()
    lookahead: int = 0
    costs: Floats | None = None  # for lookahead's loss, by actual and predicted class


# The rows and weights of many trees would fill the memory, so a request is made when it is needed.
LazyRequest = Callable[[], Request]
# Takes a number of threads, and gives the tree. In memory, that call is what grows it.
PendingTree = Callable[[int], Tree]
