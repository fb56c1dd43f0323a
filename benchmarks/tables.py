"""The tables. A large one is a float32 matrix, with text as codes and missing values as NaN."""

from functools import cache

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification, make_friedman1

SIX_SETS = ["synthetic", "covertype", "sports_activities", "nycflights", "well_logs", "kddcup99"]
TWO_CLASS_SETS = ["synthetic", "nycflights"]
REGRESSION_SETS = ["diamonds", "sdss_quasars", "friedman"]
# The sets of the suite that have 500 rows or more. They are frames, with text as categories.
ORDINARY_REGRESSION_SETS = ["abalone", "california_housing", "concrete", "wine_quality"]
ORDINARY_SETS = [
    *("adult", "banknote", "breast_cancer_diagnostic", "breast_cancer_wisconsin", "car", "digits"),
    *("german_credit", "letter", "magic", "mushroom", "phoneme", "titanic"),
    *ORDINARY_REGRESSION_SETS,
]
GENERATED = ["synthetic", "friedman", "text"]
FULL_SKLEARN_TREES = {}  # by set, once fitted: they take too long to fit twice


def synthetic(n_rows=500_000):
    X, y = make_classification(
        n_rows, 28, n_informative=14, n_redundant=4, flip_y=0.1, random_state=0
    )
    return X.astype(np.float32), y


def task_of(name):
    """As the estimators' names end."""
    return "Regressor" if name in REGRESSION_SETS + ORDINARY_REGRESSION_SETS else "Classifier"


def text_columns(n_rows=20_000):
    """Twelve columns of 3 to 20 levels, of which four decide among eight classes."""
    rng = np.random.default_rng(0)
    codes = rng.integers(0, [4, 6, 8, 10, 10, 12, 5, 7, 9, 3, 20, 8], (n_rows, 12))
    signal = rng.integers(0, 8, 20)[codes[:, 10]] + codes[:, 0] + (codes[:, 1] > 2) * codes[:, 3]
    y = np.where(rng.random(n_rows) < 0.2, rng.integers(0, 8, n_rows), signal % 8)
    return pd.DataFrame(codes).rename(columns="x{}".format).astype("category"), y


def as_matrix(X):
    if isinstance(X, np.ndarray):
        return X
    texts = X.select_dtypes("category")
    codes = {name: texts[name].cat.codes.where(texts[name].notna()) for name in texts}
    return np.ascontiguousarray(X.assign(**codes), np.float32)


@cache
def load(name, folder=None, most_rows=None):
    """With `most_rows`, a random sample of the rows, in their order."""
    if name == "text":
        return text_columns()
    if name in ORDINARY_SETS:
        X = pd.read_csv(folder / "suite" / f"{name}.csv", keep_default_na=False, na_values=[""])
        y = X.pop(X.columns[-1]).to_numpy()
        if task_of(name) == "Classifier":
            y = np.unique(y, return_inverse=True)[1]
        return X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category")), y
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
