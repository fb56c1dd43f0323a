"""The folds inside a fit's training rows, in which self-tuning makes its choices."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fasttree.data.coding import Codes
from fasttree.models.fold_assignment import (
    Population,
    deal_folds,
    encode_groups,
    numeric_strata,
    renumbered,
)
from fasttree.models.protocol import InnerSplits, Rows


def by_groups(groups: Any, target: NDArray[Any], is_classifier: bool) -> InnerSplits:
    """Stratified folds that divide no group. `target` holds class indexes, or numbers."""
    return partial(_grouped_folds, encode_groups(groups, len(target)), target, is_classifier)


def _grouped_folds(
    groups: Codes, target: NDArray[Any], is_classifier: bool, rows: Rows, n_folds: int, seed: int
) -> list[tuple[Rows, Rows]]:
    strata = target[rows] if is_classifier else numeric_strata(target[rows])
    population = Population(strata, renumbered(groups[rows]))
    if (n_folds := min(n_folds, population.n_units)) < 2:
        return []
    fold_of = deal_folds(population, n_folds, np.random.default_rng([seed, 0]))
    return [(rows[fold_of != fold], rows[fold_of == fold]) for fold in range(n_folds)]
