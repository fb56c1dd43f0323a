from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._core.data.matrix import FeatureMatrix
from fasttree._core.rows.part_rows import PartRows

_Floats = NDArray[np.float64]
_Integers = NDArray[np.int64]

SIDES: tuple[int, int, int]

class PartCells:
    def __init__(
        self, matrix: FeatureMatrix, bins: list[NDArray[Any]], widths: _Integers
    ) -> None: ...
    def count(
        self, rows: PartRows, numbers: _Integers, scales: _Floats, jobs: _Integers, sums: _Integers
    ) -> None: ...
    def look_into(
        self,
        rows: PartRows,
        numbers: _Integers,
        scales: _Floats,
        jobs: _Integers,
        ranges: _Floats,
        sums: _Integers,
        ends: _Floats,
    ) -> tuple[_Integers, _Floats, _Integers]: ...
    def route(
        self,
        rows: PartRows,
        numbers: _Integers,
        jobs: _Integers,
        sides: NDArray[np.uint8],
        cuts: _Floats,
    ) -> tuple[NDArray[np.int32], _Integers, _Floats]: ...
