"""Files to typed columns: a library parses each format, and rules decide what each column is."""

from fasttree.data.reading.batches import Batch, read_batches
from fasttree.data.reading.table import Table
from fasttree.data.reading.training import read_table

__all__ = ["Batch", "Table", "read_batches", "read_table"]
