"""Trees over rows that stay in their partitions, on the workers of a Dask cluster.

The target, the folds and the predictions stay there too, as arrays that take NumPy's calls, so the
code for folds, self-tuning and metrics is the same as in memory.
Importing this does not import Dask.
"""

from fasttree.partitioned.frames import is_partitioned, map_rows, open_table
from fasttree.partitioned.support import check_supported
from fasttree.partitioned.table import PartitionedTable

__all__ = ["PartitionedTable", "check_supported", "is_partitioned", "map_rows", "open_table"]
