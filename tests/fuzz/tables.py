"""Tables, targets and arguments as users bring them: mostly sound, and now and then not."""

import datetime as dt
import warnings
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

import fasttree as ft
from tests.tree.problems import EXTREMES, WHOLE_TYPES

TEXTS = ["", " ", "a", "A", "b", "é", "1.5", "nan", "a\0", "8 bytes!", "thirteen long", "猫" * 40]
ODD_CELLS = [
    *[None, np.nan, pd.NA, pd.NaT, np.ma.masked, True, 0, -1, 0.5, np.inf, 2**64, 10**400, 1j],
    *[
        "a",
        "\ud800",
        b"\xff",
        [1],
        (1, 2),
        {},
        np.ones(2),
        np.float16(1),
        np.datetime64("NaT", "s"),
    ],
    *[Decimal("0.1"), Decimal("NaN"), Fraction(1, 3), dt.date.max, dt.time(1), dt.timedelta.max],
]
ODD_ARGUMENTS = [*ODD_CELLS, 1, 2, 1.0, 1e-320, 1e308, 2**31, np.int8(127), "", [], "auto"]
ARGUMENTS = {
    "prune_metric": ["log_loss", "roc_auc", "f1", "mcc", "mae", "mape", "poisson_deviance"],
    "shrinkage": ["cv", 0, 5e-324, 3, 1e300],
    "min_level_rows": [1, 3, 10**30],
    "positive": [0, 1, "a"],
    "lookahead": [0, 1],
    "max_features": [1, 10**30, 0.5, "log2"],
    "splitter": ["random"],
    "monotonic_cst": [[1], {"x0": -1}, {}],
    "costs": [{}, {(0, 1): 0}, {(1, 0): 1e90, (0, 0): 2}, {("0", "1"): 5e-324}],
    "max_depth": [1, 3, 2**40],
    "min_samples_split": [3, 0.3, 1.0, 2**40],
    "min_samples_leaf": [2, 7, 0.1, 2**40],
    "min_weight_fraction_leaf": [0.01, 0.5],
    "min_impurity_decrease": [1e-300, 0.01, 1e300],
    "max_leaf_nodes": [2, 9, 2**40],
    "categorical_features": [[0], ["c0"], [0, 1], [True], None],
    "ccp_alpha": [1e-300, 0.01, 1e300],
    "prune": ["auto", "auto", "cv", "1se"],
    "merge_leaves": [True],
    "n_jobs": [1, 2, 3, -1],
    "random_state": [1, 2**70],
    "class_weight": ["balanced", {0: 2.5}, {0: 0}, {1: 1e300}, {"a": 1e-300}],
    "criterion": ["poisson", "gini", "absolute_error"],
    "split_columns": [2, 3, 32],
    "leaf_columns": [1, 3, 32],
}


def pick(rng, options):
    return options[rng.integers(len(options))]


def draw_model(rng):
    trees = [ft.DecisionTreeClassifier, ft.DecisionTreeRegressor]
    model = pick(rng, [*trees * 6, ft.ZeroRuleClassifier, ft.ZeroRuleRegressor])()
    for name in model.get_params():
        if (chance := rng.random()) < 0.1:
            model.set_params(
                **{name: pick(rng, ODD_ARGUMENTS if chance < 0.005 else ARGUMENTS[name])}
            )
    return model


def draw_size(rng):
    """Some sizes lie beside a vector's width, or where histograms take over from sorting."""
    return pick(rng, [rng.integers(4), 16, 17, *rng.integers(4, 70, 5), 257, 1025, 3000])


def draw_columns(rng, n):
    if rng.random() < 0.25:
        return list(_numbers(rng, n * (width := pick(rng, [1, 2, 9, 65]))).reshape(width, n))
    kinds = [_numbers, _numbers, _numbers, _texts, _texts, _times]
    return [pick(rng, kinds)(rng, n) for _ in range(rng.integers(1, 5))]


def draw_target(rng, n, is_classifier):
    codes = rng.integers(0, pick(rng, [1, 2, 2, 3, 9, 300]), n)
    labels = [codes, codes > 0, codes * -1.0, codes.astype(str), rng.choice(TEXTS, n)]
    sound = pick(rng, labels) if is_classifier else np.nan_to_num(_numbers(rng, n))
    return _held(rng, pick(rng, [*[sound] * 20, _numbers(rng, n), _texts(rng, n), _times(rng, n)]))


def draw_weights(rng, n):
    wide = 10.0 ** rng.integers(-320, 300, n)
    sound = [rng.integers(0, 3, n), rng.random(n), wide, np.full(n, 5e-324), _numbers(rng, n)]
    if rng.random() < 0.65:
        return None
    return _held(rng, pick(rng, sound)) if rng.random() < 0.9 else pick(rng, ODD_ARGUMENTS)


def as_table(rng, columns):
    """The columns in some container, or in a dict if that container will not have them."""
    named = {f"c{index}": _held(rng, column) for index, column in enumerate(columns)}

    def rows():
        cells = [
            held if isinstance(held, list | tuple) else column.tolist()
            for held, column in zip(named.values(), columns, strict=True)
        ]
        return [list(row) for row in zip(*cells, strict=False)]

    def matrix():
        return _laid_out(rng, np.column_stack(columns))

    containers = [
        *[matrix, matrix, rows, named.copy],
        lambda: np.array(rows(), object),
        lambda: [dict(zip(named, row, strict=True)) for row in rows()],
        lambda: np.rec.fromarrays(columns, names=list(named)),
        lambda: pd.DataFrame(named),
        lambda: pd.DataFrame(named).convert_dtypes(
            dtype_backend=pick(rng, ["numpy_nullable", "pyarrow"])
        ),
        lambda: pl.from_arrow(pa.table(named)),
        lambda: pa.table(named),
        lambda: pa.record_batch(named),
    ]
    wrong = [
        lambda: matrix()[..., None],
        lambda: matrix().T,
        lambda: [*rows(), []],
        lambda: columns[0],
        lambda: pick(rng, ODD_ARGUMENTS),
    ]
    return _built(pick(rng, containers if rng.random() < 0.95 else wrong), named)


def _numbers(rng, n):
    whole = np.iinfo(pick(rng, WHOLE_TYPES))
    any_bits = np.frombuffer(rng.bytes(8 * n), pick(rng, ["f4", "f8"]))[:n]
    with np.errstate(over="ignore"):
        kinds = [
            rng.normal(size=n).astype(pick(rng, ["f2", "f4", "f8", "g", ">f8", ">f4"])),
            np.where(rng.random(n) < rng.random(), np.nan, rng.normal(size=n).round(1)),
            rng.choice(EXTREMES, n).astype(pick(rng, ["f4", "f8"])),
            rng.choice(EXTREMES[1:-1], n),
            rng.normal(size=n) * 10.0 ** rng.integers(-320, 307),
            np.where(np.isnan(any_bits), np.nan, any_bits),
            rng.integers(whole.min, whole.max, n, whole.dtype, endpoint=True),
            rng.integers(0, 4, n).astype(pick(rng, [*WHOLE_TYPES, ">i4", "?"])),
        ]
    return pick(rng, kinds)


def _texts(rng, n):
    levels = pick(rng, [TEXTS[:4], TEXTS, [f"level {index}" for index in range(300)]])
    cells = np.array(levels, object)[rng.integers(0, len(levels), n)]
    with_missing = np.where(rng.random(n) < rng.random(), None, cells)
    return pick(
        rng, [cells, with_missing, cells.astype(str), np.char.encode(cells.astype(str), "utf-8")]
    )


def _times(rng, n):
    counts = rng.integers(-20_000, 20_000, n)
    counts[rng.random(n) < 0.1] = np.iinfo(np.int64).min  # NaT
    return counts.view(pick(rng, ["M8[D]", "M8[s]", "M8[ns]", "M8[M]", "m8[s]", "m8[ns]"]))


def _held(rng, column):
    """The column in some container, and now and then spoiled."""
    n = len(column)

    def with_odd_cells():
        cells, odd = column.tolist(), pick(rng, ODD_CELLS)
        return [odd if rng.random() < 0.3 else cell for cell in cells]

    def in_chunks():
        cut = rng.integers(n + 1)
        return pa.chunked_array([pa.array(column)[:cut], pa.array(column)[cut:]])

    containers = [
        *[lambda: _laid_out(rng, column)] * 5,
        *[column.tolist, in_chunks],
        lambda: tuple(column),
        lambda: np.ma.array(column, mask=rng.random(n) < pick(rng, [0, 0.1])),
        lambda: pd.Series(column, dtype=pick(rng, [None, "category", "string", object])),
        lambda: pl.Series(pa.array(column)),
        lambda: pl.Series(pa.array(column)).cast(pl.Categorical),
        lambda: in_chunks().dictionary_encode(),
        lambda: in_chunks().cast(pick(rng, [pa.large_string(), pa.string_view(), pa.float16()])),
    ]
    wrong = [
        *[with_odd_cells] * 5,
        lambda: column[1:],
        lambda: column[:, None],
        lambda: iter(column.tolist()),
        lambda: pa.nulls(n),
    ]
    return _built(pick(rng, containers if rng.random() < 0.94 else wrong), column)


def _laid_out(rng, array):
    def unaligned():
        room = np.zeros(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
        room[...] = array
        return room

    layouts = [
        array.copy,
        unaligned,
        lambda: np.asfortranarray(array),
        lambda: array[::-1].copy()[::-1],
        lambda: array.repeat(3, axis=-1)[..., ::3],
        lambda: np.broadcast_to(array[:1], array.shape),
    ]
    return pick(rng, layouts)()


def _built(build, otherwise):
    with warnings.catch_warnings(action="ignore"):
        try:
            return build()
        except (Exception, pl.exceptions.PanicException):  # each library refuses in its own way
            return otherwise
