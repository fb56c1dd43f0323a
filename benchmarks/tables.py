"""The tables. All libraries get one float32 matrix: text as codes, missing values as NaN."""

from functools import cache

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification, make_friedman1

SIX_SETS = ["synthetic", "covertype", "sports_activities", "nycflights", "well_logs", "kddcup99"]
TWO_CLASS_SETS = ["synthetic", "nycflights"]
REGRESSION_SETS = ["diamonds", "sdss_quasars", "friedman"]
GENERATED = ["synthetic", "friedman"]
FULL_SKLEARN_TREES = {}  # by set, once fitted: they take too long to fit twice


def synthetic(n_rows=500_000):
    X, y = make_classification(
        n_rows, 28, n_informative=14, n_redundant=4, flip_y=0.1, random_state=0
    )
    return X.astype(np.float32), y


@cache
def load(name, folder=None, most_rows=None):
    """With `most_rows`, a random sample of the rows, in their order."""
    if name == "synthetic":
        X, y = synthetic()
    elif name == "friedman":
        X, y = make_friedman1(200_000, 20, noise=1, random_state=0)
    else:
        frame = pd.read_parquet(folder / "large" / f"{name}.parquet")
        for column in frame.select_dtypes(exclude="number"):
            frame[column] = pd.Categorical(frame[column]).codes
            frame[column] = frame[column].mask(frame[column] < 0)
        X, y = frame.iloc[:, :-1].to_numpy(np.float32), frame.iloc[:, -1].to_numpy()
    if most_rows and len(X) > most_rows:
        kept = np.sort(np.random.default_rng(0).choice(len(X), most_rows, replace=False))
        X, y = X[kept], y[kept]
    return np.ascontiguousarray(X, np.float32), y
