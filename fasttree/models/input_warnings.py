"""Inputs that are valid one by one, but probably not what was meant."""

from typing import Any

from fasttree._types import Floats
from fasttree._wording import argument

MAX_WEIGHT_RATIO = 2.0**53  # beyond it, a float sum does not notice the lighter weight


def check_index_order(**arguments: Any) -> None:
    """Refuses pandas objects whose index has the labels of the first one's, in another order.

    Nothing tells whether their rows belong together by label or by position.
    """
    indexes = {
        name: each.index
        for name, each in arguments.items()
        if hasattr(each, "reindex") and hasattr(each, "iloc")  # neither Dask's, nor an Index
    }
    if not indexes:
        return
    (first, reference), *others = indexes.items()
    for name, index in others:
        if (
            index.nlevels == reference.nlevels
            and len(index) == len(reference)
            and not index.equals(reference)
            and index.isin(reference).all()
            and reference.isin(index).all()
        ):
            by_index = f"{name}.loc[{first}.index]"
            if not index.is_unique:  # `loc` would multiply the rows
                by_index = "both after sort_index(kind='stable')"
            raise ValueError(
                f"{first} and {name} have the same pandas index in another order. To match their "
                f"rows by index, pass {by_index}; to match them by position, {name}.to_numpy()"
            )


def extreme_weights(weights: Floats | None) -> list[str]:
    """Weights so uneven that nearly all splits tie, and a tree sheds its rows a few at a time."""
    if weights is None:
        return []
    highest = weights.max()
    lowest = weights.min(initial=highest, where=weights > 0)
    if highest / MAX_WEIGHT_RATIO <= lowest:
        return []
    return [
        f"{argument('sample_weight', flag='weight')} is extremely uneven, from {lowest:.2g} to "
        f"{highest:.2g}. The lightest rows count for nothing beside the heaviest, and a tree may "
        f"grow very deep and slowly; clip the weights, or set {argument('max_depth')}."
    ]
