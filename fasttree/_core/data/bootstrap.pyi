import numpy as np
from numpy.typing import NDArray

from fasttree._core.data.matrix import FeatureMatrix

def hash_rows(table: FeatureMatrix, start: int, hashes: NDArray[np.uint64]) -> None: ...
def count_draws(
    pool: NDArray[np.int32], n_rows: int, n_draws: int, seed: int
) -> NDArray[np.float64]: ...
def count_weighted_draws(
    pool: NDArray[np.int32],
    chances: NDArray[np.float64],
    n_rows: int,
    n_draws: int,
    seed: int,
) -> NDArray[np.float64]: ...
