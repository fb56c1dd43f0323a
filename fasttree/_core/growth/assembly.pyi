from typing import Any

from fasttree._core.growth.node_batch import Batch
from fasttree._core.rows.tree_rows import Sample

def assemble(sample: Sample, batches: list[Batch]) -> dict[str, Any]: ...
