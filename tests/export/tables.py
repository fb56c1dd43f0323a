"""Small awkward tables, and rows that probe every edge of a tree fitted on them."""

import datetime as dt
import math

import numpy as np
import pyarrow as pa

import fasttree as ft

AWKWARD = [
    "R&D<5",
    "it's",
    'say "hi"',
    "ends in \\",
    "two\nlines\r",
    "`tick` -- /* $1 $x$ %s",
    "é 木 </script><b>&amp;",
    "'); DROP TABLE t; --",
]
EPOCH = dt.datetime(1970, 1, 1)


def with_missing(values, rng, kind=None):
    return pa.array(values, kind, mask=rng.random(len(values)) < 0.1)


def mixed_table(n, seed, *, extra_levels=()):
    """A column of each type, with nulls, NaNs, infinities and awkward names."""
    rng = np.random.default_rng(seed)
    doubles = rng.normal(size=n) * 10.0 ** rng.choice([-310, -9, 0, 0, 9, 300], n)
    doubles[rng.choice(n, n // 5)] = rng.choice([np.nan, np.inf, -np.inf, 0.0, -0.0], n // 5)
    singles = rng.choice([0.1, 0.2, 0.3, 0.7, np.nan, 1e-3], n).astype(np.float32)
    moments = 1_600_000_000_000_000 + rng.integers(0, 4, n) * rng.choice([1, 999_999, 10**12], n)
    columns = [
        with_missing(doubles, rng),
        with_missing(singles, rng),
        with_missing(rng.integers(-4, 5, n) + rng.choice([0, 2**53], n), rng),
        with_missing(rng.random(n) < 0.5, rng),
        with_missing(rng.choice([*AWKWARD, *extra_levels], n), rng),
        with_missing(rng.integers(-400, 400, n).astype(np.int32), rng, pa.date32()),
        with_missing(moments, rng, pa.timestamp("us")),
        with_missing(rng.integers(0, 6 + len(extra_levels), n), rng),
    ]
    return pa.table(columns, names=AWKWARD)


def mixed_model(labels=AWKWARD, n=300, seed=0):
    """A full tree on noise, so that it splits every column; the last one is categorical."""
    rng, settings = np.random.default_rng(seed), {"categorical_features": [AWKWARD[4], AWKWARD[7]]}
    if labels is None:
        return ft.DecisionTreeRegressor(**settings).fit(mixed_table(n, seed), rng.normal(size=n))
    return ft.DecisionTreeClassifier(**settings).fit(mixed_table(n, seed), rng.choice(labels, n))


def mixed_probes(n=300, seed=0):
    fresh = mixed_table(n, seed + 1, extra_levels=["never seen", "IT'S"])
    return pa.concat_tables([mixed_table(n, seed), fresh])


def around_thresholds(model):
    """Each threshold of a model with one column, and the floats just beside it."""
    thresholds = model.tree_.threshold[model.tree_.children_left >= 0].tolist()
    beside = [math.nextafter(t, way) for t in thresholds for way in (-math.inf, math.inf)]
    return pa.table({"x": pa.array([*thresholds, *beside, math.nan, None], pa.float64())})


def one_column(x, y, **settings):
    return ft.DecisionTreeClassifier(**settings).fit({"x": x}, y)


def deep_model():
    return one_column(np.arange(1500.0), np.arange(1500) % 2)
