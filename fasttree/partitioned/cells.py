"""Some rows' cells, whether the typed table is in memory or in partitions."""

import numpy as np

from fasttree._types import Floats, Rows
from fasttree._wording import option
from fasttree.partitioned.table import PartitionedTable
from fasttree.schema.features import Features

TypedColumns = Features | PartitionedTable


def cells_of(features: TypedColumns, rows: Rows) -> Floats:
    """The numbers in some rows, with a line for each column."""
    return np.concatenate([block.T for block in features.take(rows).blocks], dtype=np.float64)


def tied_by(cause: str) -> str:
    """The purpose for which the driver needs all rows, where the checks find them tied."""
    return f"keeping {cause} together, unless {option('independent', True)} says not to,"
