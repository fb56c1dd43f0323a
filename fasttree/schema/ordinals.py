"""Ordinal columns: levels in an order that was declared, which the tree sees as their ranks.

A declared level keeps its rank although no row has it. So every fold and partition has the same
ranks, and a row that later comes with such a level lies between its neighbours.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._wording import listed, quoted
from fasttree.schema.columns import Level
from fasttree.schema.vectors import Vector, of_levels


def as_ordinal(vector: Vector, name: str | int) -> Vector:
    """A categorical vector that has `orders`, in the one that they share."""
    declared = [of_levels(order, vector.cells[:0]) for order in vector.orders]
    levels = shared_order((tuple(each.levels) for each in declared), name)
    if not levels:  # it declares only a missing value
        return vector
    return Vector(as_ranks(vector.codes_among(levels)), "ordinal", levels, declared[0].source_type)


def as_ranks(codes: NDArray[np.integer]) -> NDArray[Any]:
    """The tree takes ranks as numbers, among which a missing one is NaN and not -1."""
    return np.where(codes < 0, np.float32("nan"), codes) if codes.min(initial=0) < 0 else codes


def shared_order(
    orders: Iterable[tuple[Level, ...]], name: str | int, remedy: str = "give all the same one"
) -> tuple[Level, ...]:
    """Parts that differ, be it in one level, may each have made up their order."""
    first, *others = dict.fromkeys(orders)
    if others:
        raise ValueError(
            f"column {quoted(name)} has the order {listed(first)} in one part and "
            f"{listed(others[0])} in another; {remedy}"
        )
    return first
