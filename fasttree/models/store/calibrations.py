"""A regressor's calibration as saved fields, and checked when it returns."""

import math

import numpy as np

from fasttree.models.calibration import Calibration
from fasttree.models.store.fields import State, field, read_array


def spell_calibration(calibration: Calibration) -> State:
    return vars(calibration) | {"ratios": calibration.ratios.ravel()}


def read_calibration(state: State) -> Calibration:
    levels, edges = (read_array(state, name, np.float64) for name in ("levels", "edges"))
    if not (len(levels) and 1e-12 < levels[0] <= 0.5 and _rises(np.append(levels, 1))):
        raise ValueError("the calibration's levels are impossible")
    if not _rises(edges):
        raise ValueError("the calibration's edges are impossible")
    ratios = read_array(state, "ratios", np.float64, (len(edges) + 1) * len(levels))
    ratios = ratios.reshape(-1, len(levels))
    if not ((np.abs(ratios) < 1e100).all() and (ratios[:, 1:] >= ratios[:, :-1]).all()):
        raise ValueError("the calibration's ratios are impossible")
    error_unit, spread_unit, share = (
        field(state, name, float) for name in ("error_unit", "spread_unit", "spread_share")
    )
    if not (0 < error_unit < math.inf and 0 < spread_unit < math.inf and 0 <= share < 1):
        raise ValueError("the calibration's units are impossible")
    is_never_negative = field(state, "is_never_negative", bool)
    return Calibration(levels, edges, ratios, error_unit, spread_unit, share, is_never_negative)


def _rises(numbers: np.ndarray) -> bool:
    return bool(np.isfinite(numbers).all() and (numbers[1:] > numbers[:-1]).all())
