import numpy as np
from numpy.typing import NDArray

def escape_cells(
    data: NDArray[np.uint8], offsets: NDArray[np.int64], for_spreadsheets: bool, quote_empty: bool
) -> tuple[NDArray[np.uint8], NDArray[np.int64]]: ...
def join_lines(
    data: NDArray[np.uint8], offsets: NDArray[np.int64], codes: NDArray[np.int32]
) -> NDArray[np.uint8]: ...
