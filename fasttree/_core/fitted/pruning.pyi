import numpy as np
from numpy.typing import NDArray

def collapse_alphas(
    left: NDArray[np.intp],
    right: NDArray[np.intp],
    gains: NDArray[np.float64],
    sizes: NDArray[np.float64],
) -> NDArray[np.float64]: ...
def node_losses(
    left: NDArray[np.intp],
    right: NDArray[np.intp],
    predictions: NDArray[np.float64],
    leaves: NDArray[np.intp],
    actual: NDArray[np.float64],
    weights: NDArray[np.float64],
    loss_name: str,
    is_by_path: bool = False,
) -> NDArray[np.float64]: ...
def ranking_sums(
    scores: NDArray[np.float64],
    positives: NDArray[np.float64],
    negatives: NDArray[np.float64],
    starts: NDArray[np.intp],
    stops: NDArray[np.intp],
    n_trees: int,
) -> NDArray[np.float64]: ...
