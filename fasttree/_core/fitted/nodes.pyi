import numpy as np
from numpy.typing import NDArray

_Indices = NDArray[np.intp]
_Classes = NDArray[np.uint16]
_Floats = NDArray[np.float64]

def right_children(is_split: NDArray[np.bool_]) -> _Indices: ...
def parents_and_depths(is_split: NDArray[np.bool_]) -> tuple[_Indices, _Indices]: ...
def paths_to(is_split: NDArray[np.bool_], ends: _Indices) -> tuple[_Indices, NDArray[np.int32]]: ...
def sum_class_weights(
    is_split: NDArray[np.bool_],
    leaf_offsets: _Indices,
    leaf_classes: _Classes,
    leaf_weights: _Floats,
) -> tuple[_Indices, _Classes, _Floats]: ...
def majority_classes(
    offsets: _Indices, classes: _Classes, weights: _Floats, totals: _Floats, tie: float
) -> _Indices: ...
def look_up(
    offsets: _Indices, classes: _Classes, weights: _Floats, rows: _Indices, wanted: _Indices
) -> _Floats: ...
