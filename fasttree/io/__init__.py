"""Files to typed columns: a library parses each format, and rules decide what each column is."""

from fasttree.io.batches import RowBatch, read_batches
from fasttree.io.parts import Part, list_parts
from fasttree.io.plan import TablePlan, estimate_memory, plan_table
from fasttree.io.table import Table
from fasttree.io.training import read_table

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
]
