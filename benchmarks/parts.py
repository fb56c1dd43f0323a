"""A large synthetic table as Parquet parts, written once to a folder outside the project."""

import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

PART_ROWS = 500_000
FEATURES = [f"x{index}" for index in range(28)]


def make_part(number, n_rows):
    """Like `tables.synthetic`: four clusters in 14 columns, 4 mixtures of those, and 10 of noise.

    A tenth of the labels in `y` are drawn at random, and all of those in `noise`.
    """
    shared, rng = np.random.default_rng(0), np.random.default_rng([1, number])
    centres, shapes = shared.choice([-1, 1], (4, 14)), shared.uniform(-1, 1, (4, 14, 14))
    mixtures, order = shared.uniform(-1, 1, (14, 4)), shared.permutation(28)
    cluster, X = rng.integers(4, size=n_rows), rng.standard_normal((n_rows, 28), np.float32)
    for index in range(4):
        X[cluster == index, :14] = X[cluster == index, :14] @ shapes[index] + centres[index]
    X[:, 14:18] = X[:, :14] @ mixtures
    y = np.where(rng.random(n_rows) < 0.1, rng.integers(2, size=n_rows), cluster % 2)
    return pd.DataFrame(X[:, order], columns=FEATURES).assign(
        noise=rng.integers(2, size=n_rows), y=y
    )


def parts_of(n_rows):
    """The folder, below `$FASTTREE_PARTS` or the system's temporary folder."""
    root = Path(os.environ.get("FASTTREE_PARTS", Path(tempfile.gettempdir(), "fasttree-parts")))
    folder, part_rows = root / str(n_rows), min(PART_ROWS, n_rows // 10)
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(n_rows // part_rows):
        if not (path := folder / f"part-{number:04}.parquet").exists():
            make_part(number, part_rows).to_parquet(root / "draft", use_dictionary=False)
            (root / "draft").rename(path)
    return folder
