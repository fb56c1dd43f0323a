"""On public data, the compiled tree equals the reference's, node for node."""

import numpy as np
import pandas as pd
import pytest

import fasttree as ft
from tests.tree.problems import assert_same_tree

WHOLE = {  # sets small enough for the reference to grow in full
    "iris": "entropy",
    "breast_cancer_wisconsin": "gini",
    "glass": "entropy",
    "ecoli": "gini",
    "banknote": "entropy",
    "horse_colic": "entropy",
    "german_credit": "gini",
    "car": "entropy",
    "heart": "entropy",
    "titanic": "entropy",
    "penguins": "gini",
    "mushroom": "entropy",
    "auto_mpg": "squared_error",
    "concrete": "squared_error",
}
SAMPLED = {  # rows enough for the upper nodes to be searched through histograms
    "suite/adult.csv": "entropy",
    "suite/california_housing.csv": "squared_error",
    "large/covertype.parquet": "entropy",
    "large/kddcup99.parquet": "gini",
    "large/nycflights.parquet": "entropy",
    "large/well_logs.parquet": "entropy",
    "large/diamonds.parquet": "squared_error",
}


def read(path):
    return pd.read_csv(path) if path.suffix == ".csv" else pd.read_parquet(path)


def assert_same_models(frame, criterion, weights=None, **options):
    X, y = frame.iloc[:, :-1], frame.iloc[:, -1]
    kind = "DecisionTreeRegressor" if criterion == "squared_error" else "DecisionTreeClassifier"
    expected = getattr(ft.reference, kind)(criterion=criterion, **options).fit(X, y, weights)
    for n_jobs in (1, 2):
        model = getattr(ft, kind)(criterion=criterion, n_jobs=n_jobs, **options).fit(X, y, weights)
        assert_same_tree(model.tree_, expected.tree_)
    np.testing.assert_array_equal(model.apply(X), expected.apply(X))


@pytest.mark.parametrize(("name", "criterion"), WHOLE.items())
def test_full_trees(data_dir, name, criterion):
    assert_same_models(read(data_dir / "suite" / f"{name}.csv"), criterion)


@pytest.mark.parametrize(("path", "criterion"), SAMPLED.items())
def test_samples_of_large_sets(data_dir, path, criterion):
    assert_same_models(read(data_dir / path).sample(3000, random_state=0), criterion, max_depth=3)


@pytest.mark.parametrize("name", ["penguins", "auto_mpg"])
def test_weighted_self_tuned_trees(data_dir, name):
    frame = read(data_dir / "suite" / f"{name}.csv")
    weights = np.random.default_rng(0).uniform(0.1, 3, len(frame))
    assert_same_models(frame, WHOLE[name], weights, prune="cv", min_samples_leaf=5)
