from typing import Any

import numpy as np
from numpy.typing import NDArray

class Dictionary:
    def items(self) -> tuple[NDArray[np.uint8], NDArray[np.int64]]: ...
    def code_words(
        self, words: NDArray[np.unsignedinteger], is_whole: bool, codes: NDArray[np.int32]
    ) -> None: ...
    def code_texts(
        self,
        data: NDArray[np.uint8],
        offsets: NDArray[np.integer],
        is_valid: NDArray[np.bool_] | None,
        codes: NDArray[np.int32],
    ) -> None: ...
    def code_views(
        self,
        views: NDArray[np.uint8],
        buffers: list[NDArray[np.uint8]],
        is_valid: NDArray[np.bool_] | None,
        codes: NDArray[np.int32],
    ) -> None: ...

def code_objects(values: NDArray[np.object_]) -> tuple[list[Any], NDArray[np.int32]]: ...
def look_up(
    codes: NDArray[np.integer], table: NDArray[np.integer], out: NDArray[np.integer]
) -> None: ...
