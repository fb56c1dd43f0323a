from typing import Any

import numpy as np
from numpy.typing import NDArray

def code_items(values: NDArray[Any]) -> tuple[NDArray[np.intp], NDArray[np.int32]]: ...
def code_objects(values: NDArray[np.object_]) -> tuple[list[Any], NDArray[np.int32]]: ...
def look_up(
    codes: NDArray[np.integer], table: NDArray[np.integer], out: NDArray[np.integer]
) -> None: ...
