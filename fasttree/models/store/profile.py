"""The saved form of a model's profile of its training columns."""

import numpy as np

from fasttree.models.profile import LEVELS, Profile
from fasttree.models.store.fields import State, field, pack_array, read_array
from fasttree.schema.columns import Columns


def spell_profile(profile: Profile) -> State:
    packed = {name: pack_array(getattr(profile, name).ravel()) for name in ("quantiles", "counts")}
    return {"n_rows": profile.n_rows, "n_sampled": profile.n_sampled} | packed


def read_profile(state: State, columns: Columns) -> Profile:
    def by_column(name: str, dtype: type, width: int) -> np.ndarray:
        return read_array(state, name, dtype, len(columns) * width).reshape(-1, width)

    n_rows, n_sampled = field(state, "n_rows", int), field(state, "n_sampled", int)
    quantiles = by_column("quantiles", np.float64, len(LEVELS))
    profile = Profile(
        n_rows, n_sampled, quantiles, by_column("counts", np.int32, 2 * len(LEVELS) + 2)
    )
    n_levels = (columns.n_levels + columns.n_ranks)[:, np.newaxis]
    n_present = profile.n_present[:, np.newaxis]
    is_known = (n_levels == 0) | ((quantiles >= 0) & (quantiles < n_levels))
    if not (
        0 < n_sampled <= n_rows < 2**31
        and n_present.max() <= n_sampled
        and ((profile.counts >= 0) & (profile.counts <= n_present)).all()
        and ((n_present == 0) | (is_known & ~np.isnan(quantiles))).all()
    ):
        raise ValueError("the profile of the training columns is impossible")
    return profile
