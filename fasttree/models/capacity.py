"""Refusing what no tree can be grown from, before memory is spent on it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.data.targets import Labels
from fasttree.tree.limits import MAX_CLASSES, MAX_COLUMNS, MAX_ROWS, Limits

FEW_CLASSES = 1_000  # up to here any labels pass
MOST_LONE_SHARE = 0.25  # beyond it, of the classes that may have a single row
MOST_SHARE_BYTES = 2**34  # of a tree whose many labels are numbers, and so may be amounts


def check_shape(X: Any) -> None:
    shape: tuple[int, ...] = getattr(X, "shape", ())
    if len(shape) == 2:
        if shape[0] > MAX_ROWS:
            raise ValueError(f"X has {shape[0]:,} rows, and the limit is {MAX_ROWS:,}")
        if shape[1] > MAX_COLUMNS:
            raise ValueError(f"X has {shape[1]:,} columns, and the limit is {MAX_COLUMNS:,}")


def check_classes(labels: Labels) -> None:
    """A tree holds a share for each node and class, so an id would cost rows² of memory."""
    n_classes, n_rows = len(labels.classes), len(labels.codes)
    if n_classes <= FEW_CLASSES:
        return
    n_lone = np.count_nonzero(np.bincount(labels.codes) == 1)
    if n_lone > MOST_LONE_SHARE * n_classes:
        raise ValueError(
            f"y looks like an id or a continuous number, not like classes: its {n_rows:,} rows "
            f"have {n_classes:,} labels, and {n_lone:,} of those occur once; "
            "choose another target, use a regressor, or group the rare labels"
        )
    if n_classes > MAX_CLASSES:
        raise ValueError(f"y has {n_classes:,} classes, and the limit is {MAX_CLASSES:,}")


def check_tree_size(classes: NDArray[Any] | None, n_rows: int, limits: Limits) -> None:
    """In a long table even amounts repeat, and a full tree of them would outgrow the memory."""
    if classes is None or len(classes) <= FEW_CLASSES or classes.dtype.kind in "OU":
        return
    most_leaves = min(
        n_rows // limits.min_samples_leaf,
        n_rows - limits.min_samples_split + 2,
        2 ** min(limits.max_depth or 32, 32),
        limits.max_leaf_nodes or n_rows,
    )
    if (n_bytes := 2 * most_leaves * len(classes) * 8) > MOST_SHARE_BYTES:
        raise ValueError(
            f"y looks like a continuous number: it has {len(classes):,} values, and a tree with "
            f"a class for each could take {n_bytes / 1e9:,.0f} GB; use a regressor, or if they "
            "are classes, set max_leaf_nodes or give them as text"
        )
