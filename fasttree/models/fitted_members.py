"""What a fitted forest holds of its trees."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree._types import Floats
from fasttree.models.settings import FittedSettings
from fasttree.tree.ensemble import Ensemble


@dataclass(eq=False)
class FittedMembers:
    ensemble: Ensemble
    seeds: NDArray[np.uint32]
    class_weights: Floats | None  # a row for each tree, unless all have the forest's
    estimators: list[Any] | None = None  # made when they are first asked for

    def settings_of(self, index: int, shared: FittedSettings) -> FittedSettings:
        """A tree's settings, from the forest's. Its draw may have applied the class weights."""
        if self.class_weights is None:
            return shared
        return replace(shared, class_weight=tuple(self.class_weights[index].tolist()) or None)


def own_class_weights(
    weights: Sequence[tuple[float, ...] | None], shared: FittedSettings
) -> Floats | None:
    """`FittedMembers.class_weights`, from each tree's. Its rows are empty if no tree has any."""
    if all(own == shared.class_weight for own in weights):
        return None
    if len({own is None for own in weights}) > 1:
        raise ValueError("only some of the trees have class weights")
    return np.array([own or () for own in weights], np.float64)
