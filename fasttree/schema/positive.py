"""Which of two classes is the positive one: the class that metrics, limits and exports speak of."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._types import Codes, Floats
from fasttree._wording import listed

_YES = {"1", "1.0", "+1", "true", "t", "yes", "y", "positive", "pos"}
_NO = {"0", "0.0", "-1", "-1.0", "false", "f", "no", "n", "negative", "neg"}


def positive_index(
    positive: Any, labels: tuple[NDArray[Any], Codes], weights: Floats | None = None
) -> int | None:
    """The index of the class `positive` or, for None, of the default; None unless there are two.

    The default is the 1, true or yes of such a pair. Otherwise it is the rarer class, which is
    what people look for, and of two equal ones the second.
    """
    classes, codes = labels[0].tolist(), labels[1]
    if positive is not None:
        if len(classes) != 2:
            raise ValueError(
                f"a positive class needs exactly two classes, but the target has {len(classes)}"
            )
        if positive not in classes:
            raise ValueError(f"the positive class {positive!r} is not one of {listed(classes)}")
        return classes.index(positive)
    if len(classes) != 2:
        return None
    words = [str(label).strip().lower() for label in classes]
    for index in (0, 1):
        if words[index] in _YES and words[1 - index] in _NO:
            return index
    first, second = np.bincount(codes, weights, 2)
    if math.isclose(first, second):  # weights that balance the classes leave it to the rows
        first, second = np.bincount(codes, None, 2)
    return int(second <= first)
