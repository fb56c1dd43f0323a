"""Tables that suit histograms badly."""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import fasttree as ft


def labels_of(X, rng, n_classes=2):
    """Equally common classes that follow the first ten columns, with noise."""
    signal = X[:, :10].astype(float) @ rng.normal(size=10)
    signal += rng.normal(size=len(X)) * signal.std() / 2
    return signal.argsort().argsort() * n_classes // len(X)


def labelled(X, rng, n_classes=2):
    return X, labels_of(X, rng, n_classes)


def normal(rng, n_rows, n_columns=20):
    return rng.standard_normal((n_rows, n_columns), np.float32)


def sorted_columns(rng, n):
    return labelled(np.sort(normal(rng, n), axis=0), rng)


def one_huge_outlier(rng, n):
    X, y = labelled(normal(rng, n), rng)
    X[n // 2] = 1e30
    return X, y


def mostly_zeros(rng, n):
    return labelled(normal(rng, n, 100) * (rng.random((n, 100)) < 0.01), rng)


SHAPES = {
    "labels of pure noise": lambda rng, n: (normal(rng, n), rng.integers(0, 2, n)),
    "100 classes": lambda rng, n: labelled(normal(rng, n), rng, 100),
    "800 columns of bytes": lambda rng, n: labelled(rng.integers(0, 256, (n, 800), "u1"), rng),
    "20,000 columns": lambda rng, n: labelled(normal(rng, n // 100, 20_000), rng),
    "sorted columns": sorted_columns,
    "one huge outlier": one_huge_outlier,
    "99% zeros": mostly_zeros,
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("depth", [10, None])
def test_unfriendly_shape(race, quick, shape, depth):
    X, y = SHAPES[shape](np.random.default_rng(0), 5_000 if quick else 50_000)
    theirs = DecisionTreeClassifier(criterion="entropy", max_depth=depth, random_state=0)
    race(
        f"Unfriendly shapes, {'depth 10' if depth else 'fully grown'}, one thread",
        f"{shape} ({X.shape[0]:,} x {X.shape[1]:,})",
        lambda: ft.DecisionTreeClassifier(max_depth=depth, n_jobs=1).fit(X, y),
        lambda: theirs.fit(X, y),
        target="each 3",
    )


@pytest.mark.parametrize(
    ("case", "criterion", "n_classes", "has_levels"),
    [
        ("Gini, 100 classes", "gini", 100, False),
        ("Gini, 1,000 classes", "gini", 1000, False),
        ("sets of 10 levels, 5 classes", "entropy", 5, True),
    ],
)
def test_least_favourable_work(race, quick, case, criterion, n_classes, has_levels):
    """The peer takes levels as ordered codes, and so tries 9 splits of a column for our 511."""
    rng, n_rows = np.random.default_rng(0), 5_000 if quick else 50_000
    X = rng.integers(0, 10, (n_rows, 20)).astype("f4") if has_levels else normal(rng, n_rows)
    y = labels_of(X, rng, n_classes)
    ours = ft.DecisionTreeClassifier(
        criterion=criterion, categorical_features=[has_levels] * 20, n_jobs=1
    )
    race(
        "Least favourable work, fully grown, one thread",
        f"{case} ({n_rows:,} x 20)",
        lambda: ours.fit(X, y),
        lambda: DecisionTreeClassifier(criterion=criterion, random_state=0).fit(X, y),
    )


def test_many_leaves_best_first(race, quick):
    rng, n_rows = np.random.default_rng(0), 5_000 if quick else 50_000
    X = normal(rng, n_rows, 3)
    y = X @ rng.normal(size=3) + rng.normal(size=n_rows)
    n_leaves = n_rows * 2 // 5
    race(
        "Best-first regression, one thread",
        f"max_leaf_nodes={n_leaves} ({n_rows:,} x 3)",
        lambda: ft.DecisionTreeRegressor(max_leaf_nodes=n_leaves, n_jobs=1).fit(X, y),
        lambda: DecisionTreeRegressor(max_leaf_nodes=n_leaves, random_state=0).fit(X, y),
    )
