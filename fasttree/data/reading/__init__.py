"""Files to typed columns: a library parses each format, and rules decide what each column is."""

from fasttree.data.reading.batches import RowBatch, read_batches
from fasttree.data.reading.parts import Part, list_parts
from fasttree.data.reading.plan import TablePlan, estimate_memory, plan_table
from fasttree.data.reading.scoring import read_test_table
from fasttree.data.reading.table import Table
from fasttree.data.reading.training import read_table

__all__ = [
    "Part",
    "RowBatch",
    "Table",
    "TablePlan",
    "estimate_memory",
    "list_parts",
    "plan_table",
    "read_batches",
    "read_table",
    "read_test_table",
]
