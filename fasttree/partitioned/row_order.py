"""Refusing a target, weights or groups whose rows may not be in the order of a Dask `X`.

Rows are matched by position. But Dask sorts and shuffles rows in calls that do not say so, and
then only the indexes can show that the positions still agree.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

# Dask's expressions that move rows. They go by name, since Dask does not export the classes.
_SHUFFLES = {
    *("BaseSetIndexSortValues", "JoinRecursive", "Merge", "Sample", "ShuffleBase"),
    *("DropDuplicates", "GroupByApply", "GroupByApplyConcatApply", "GroupByReduction", "NLargest"),
}


@dataclass(frozen=True)
class IndexDigest:
    """Sums of the labels' hashes, so that no index has to travel to the driver."""

    n_rows: int
    labels: int  # the same in any order
    order: int  # each hash times its position
    # Row numbers, or labels that repeat, can be equal in two indexes of different rows.
    names_rows: bool = field(compare=False)

    @classmethod
    def of(cls, index: Any) -> "IndexDigest":
        import pandas as pd

        index = index.as_unit("us") if hasattr(index, "as_unit") else index
        hashes = pd.util.hash_pandas_object(index, index=False).to_numpy()
        positions = np.arange(len(hashes), dtype=np.uint64)
        names_rows = index.empty or (index.is_unique and not isinstance(index, pd.RangeIndex))
        return cls(len(hashes), int(hashes.sum()), int(hashes @ positions), names_rows)

    @classmethod
    def joined(cls, parts: Sequence["IndexDigest"]) -> "IndexDigest":
        """The digest of the parts end to end."""
        n_rows = labels = order = 0
        for part in parts:
            order += part.order + n_rows * part.labels
            labels += part.labels
            n_rows += part.n_rows
        return cls(n_rows, labels % 2**64, order % 2**64, all(part.names_rows for part in parts))


def check_order(X: Any, of_X: IndexDigest, name: str, vector: Any, own: IndexDigest | None) -> None:
    """`of_X` and `own` are the digests of their indexes, if the vector has one."""
    remedy = f"make {name} a column of the DataFrame that X is taken from"
    if own and own != of_X and (own.n_rows, own.labels) == (of_X.n_rows, of_X.labels):
        raise ValueError(
            f"X and {name} have the same index in another order, as dd.from_pandas sorts it "
            f"unless sort=False; {remedy}, or put both in one order"
        )
    moved = _may_have_moved(X), _may_have_moved(vector)
    is_in_step = is_read_beside(X, vector) and (all(moved) or all(map(_is_sorted, (X, vector))))
    if any(moved) and not (own == of_X and (is_in_step or (own.names_rows and of_X.names_rows))):
        raise ValueError(
            f"X and {name} may differ in the order of their rows, which Dask changes in "
            f"from_pandas (unless sort=False), set_index, merge and the like; {remedy}"
        )


def is_read_beside(X: Any, vector: Any) -> bool:
    """A Series that is divided like `X` is read with it, so that one shuffle serves both."""
    return hasattr(vector, "divisions") and vector.ndim == 1 and vector.npartitions == X.npartitions


def _may_have_moved(value: Any) -> bool:
    """Whether Dask may hold the rows in another order than that of their source."""
    return hasattr(value, "divisions") and any(map(_may_move_rows, value.expr.walk()))


def _is_sorted(value: Any) -> bool:
    """Whether Dask keeps it in the order of labels of its own."""
    import pandas as pd

    index = getattr(value._meta, "index", None)
    return value.known_divisions and not isinstance(index, pd.RangeIndex | None)


def _may_move_rows(step: Any) -> bool:
    kinds = {kind.__name__ for kind in type(step).__mro__}
    if "FromPandas" in kinds:
        return step.sort and not step.operand("frame").index.is_monotonic_increasing
    if "FromGraph" in kinds:  # persisted, so how it came to be sorted is no longer known
        return _is_sorted(step)
    return not kinds.isdisjoint(_SHUFFLES)
