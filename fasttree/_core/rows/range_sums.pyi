from typing import Any

import numpy as np
from numpy.typing import NDArray

_Rows = NDArray[np.intp]
_Floats = NDArray[np.float64]

N_KEYS: int

def rows_by_node(node_of_row: NDArray[Any], n_nodes: int) -> tuple[_Rows, NDArray[np.int64]]: ...
def keys_of(values: _Floats, center: float) -> _Rows: ...
def find_bins(
    values: NDArray[Any], center: float, bin_of_key: NDArray[np.uint8], missing_bin: int
) -> tuple[NDArray[np.uint8], _Floats, _Floats]: ...
def split_rows(
    column: NDArray[Any], rows: _Rows, highest_left: float, missing_left: bool
) -> tuple[_Rows, _Rows, float, float]: ...
def find_slices(
    column: NDArray[Any], rows: _Rows, lows: _Floats, highs: _Floats, n_slices: int
) -> tuple[_Rows, NDArray[np.uint32], _Floats, _Floats]: ...
def count_classes(
    groups: NDArray[Any],
    rows: _Rows,
    classes: NDArray[np.uint16],
    sums: NDArray[np.int64],
) -> None: ...
def add_amounts(
    groups: NDArray[Any],
    rows: _Rows,
    firsts: NDArray[np.uint16],
    amounts: NDArray[np.int64],
    sums: NDArray[np.int64],
) -> None: ...
