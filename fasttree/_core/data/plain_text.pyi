from enum import IntFlag

import numpy as np
from numpy.typing import NDArray

class Found(IntFlag):
    POINT = 1
    COMMA = 2
    NOT_THOUSANDS = 4
    LEADING_ZERO = 8
    OTHER_TEXT = 16

def parse_numbers(
    data: NDArray[np.uint8], offsets: NDArray[np.integer], out: NDArray[np.float64]
) -> int: ...
def split_lines(
    lines: bytes, sep: int, n_rows: int, width: int, columns: list[int]
) -> tuple[NDArray[np.uint8], NDArray[np.int32]] | None: ...
