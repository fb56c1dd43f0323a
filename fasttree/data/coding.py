"""Replacing values by their indexes in a list of the distinct ones."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray


def factorize(values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.integer]]:
    """The distinct values in any order, and each value's index among them."""
    if values.dtype.kind in "biuf":
        return np.unique(values, return_inverse=True)
    seen: defaultdict[Any, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(seen.__getitem__, values.tolist()), np.int32, len(values))
    return np.fromiter(seen, values.dtype, len(seen)), codes


def recode(codes: NDArray[np.integer], new_codes: Sequence[int]) -> NDArray[np.integer]:
    """Each code's entry in `new_codes`, in the smallest type that holds them; -1 stays -1."""
    dtype = np.min_scalar_type(-1 - max(0, max(new_codes, default=0)))
    return np.array([*new_codes, -1], dtype).take(codes)
