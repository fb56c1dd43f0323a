from typing import Any

from fasttree._core.batch import Batch
from fasttree._core.sample import Sample

def assemble(sample: Sample, batches: list[Batch]) -> dict[str, Any]: ...
