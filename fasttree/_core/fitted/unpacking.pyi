from typing import Any

from numpy.typing import NDArray

from fasttree._core.fitted.packed import PackedTree

def unpack(tree: PackedTree) -> tuple[dict[str, NDArray[Any]], Any]: ...
