"""Refusing what no tree can be grown from, before memory is spent on it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._types import Codes

MAX_ROWS = 2**31 - 1
MAX_COLUMNS = 2**23 - 1  # so that every bin of every column has a 32-bit index
MAX_LEVELS = 65_535
MAX_CLASSES = 65_535

FEW_CLASSES = 1_000  # up to here any labels pass
MAX_SINGLE_ROW_SHARE = 0.25  # beyond it, of the classes that may have a single row


def check_shape(X: Any) -> None:
    shape: tuple[int, ...] = getattr(X, "shape", ())
    if len(shape) == 2:
        if shape[0] > MAX_ROWS:
            raise ValueError(f"X has {shape[0]:,} rows, and the limit is {MAX_ROWS:,}")
        if shape[1] > MAX_COLUMNS:
            raise ValueError(f"X has {shape[1]:,} columns, and the limit is {MAX_COLUMNS:,}")


def check_classes(labels: tuple[NDArray[Any], Codes]) -> None:
    """Refuses a target that is an id: a tree could only learn its rows by heart, and slowly."""
    classes, codes = labels
    n_classes, n_rows = len(classes), len(codes)
    if n_classes <= FEW_CLASSES:
        return
    n_single = np.count_nonzero(np.bincount(codes) == 1)
    if n_single > MAX_SINGLE_ROW_SHARE * n_classes:
        raise ValueError(
            f"y looks like an id or a continuous number, not like classes: its {n_rows:,} rows "
            f"have {n_classes:,} labels, and {n_single:,} of those occur once; "
            "choose another target, use a regressor, or group the rare labels"
        )
    if n_classes > MAX_CLASSES:
        raise ValueError(f"y has {n_classes:,} classes, and the limit is {MAX_CLASSES:,}")
