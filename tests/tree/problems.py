"""Awkward tables for growing trees on, and the comparison of two trees."""

import itertools
from dataclasses import dataclass, field, fields

import numpy as np
from hypothesis import strategies as st

from fasttree.reference import growth as reference
from fasttree.schema.target import Target
from fasttree.tree.criteria import CRITERIA
from fasttree.tree.limits import Limits
from fasttree.tree.requests import Request

seeds = st.integers(0, 2**32 - 1)

EXTREMES = [
    -np.inf,
    -1.7e308,
    -1e300,
    -1.0,
    -5e-324,
    -0.0,
    0.0,
    5e-324,
    1e-300,
    1.0,
    1.7e308,
    np.inf,
]
WHOLE_TYPES = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"]
ROUNDED = ("impurity", "weighted_n_node_samples", "value")
LINEAR = ("fills", "sums", "formulas", "slopes")


@dataclass(frozen=True)
class Problem:
    """A table and a request. For the reference it is the table too."""

    blocks: list
    n_levels: np.ndarray
    target: np.ndarray
    criterion: str = "entropy"
    n_classes: int = 2
    limits: Limits = field(default_factory=Limits)
    weights: np.ndarray | None = None
    rows: np.ndarray | None = None

    def grow(self, grower, table, **more):
        threads = [more.pop("n_threads")] if "n_threads" in more else []
        return grower(table, self.request()._replace(**more), *threads)

    def request(self):
        classes = np.arange(self.n_classes) if self.n_classes else None
        target = Target(self.target, classes, weights=self.weights)
        return Request(target, CRITERIA[self.criterion], self.limits, self.rows)

    def reference_tree(self):
        return self.grow(reference.grow, self)


def make_problem(
    seed,
    *,
    task=None,
    missing=None,
    categories=None,
    weighted=None,
    limited=None,
    subset=None,
    n=None,
):
    """A random problem. Each option that is left as None is drawn too."""
    rng = np.random.default_rng(seed)

    def either(option, chance):
        drawn = rng.random() < chance
        return drawn if option is None else option

    regression = either(task and task == "regression", 0.35)
    missing, categories = either(missing, 0.5), either(categories, 0.5)
    weighted, limited, subset = either(weighted, 0.4), either(limited, 0.5), either(subset, 0.25)
    n = n or int(rng.choice([rng.integers(1, 12), rng.integers(12, 70), rng.integers(70, 220)]))

    columns, n_levels = [], []
    for position in range(rng.integers(1, 6)):
        if columns and rng.random() < 0.15:
            column, levels = columns[-1], n_levels[-1]
        elif categories and (position == 0 or rng.random() < 0.4):
            column, levels = _categorical_column(rng, n, missing)
        else:
            column, levels = _ordered_column(rng, n, missing), 0
        columns.append(column)
        n_levels.append(levels)

    signal = _signal(rng, columns, n_levels)
    n_classes = 0 if regression else int(rng.choice([2, 2, 2, 3, 3, 5, 12, 40]))
    weights = _weights(rng, n) if weighted else None
    rows = rng.integers(0, n, rng.integers(1, n + 5)) if subset else None
    if weighted:
        weights[rows[0] if subset else 0] = weights.max() or 1.0
    target = _numbers(rng, signal) if regression else _classes(signal, n_classes)
    return Problem(
        _blocks(rng, columns),
        np.array(n_levels, np.int32),
        target,
        "squared_error" if regression else str(rng.choice(["entropy", "gini"])),
        n_classes,
        _limits(rng, float(target.var()) if regression else 1.0) if limited else Limits(),
        weights,
        rows,
    )


def assert_same_tree(tree, expected, *, ignore=()):
    """The same splits at the same nodes, exactly; and the same sums, but for rounding."""
    assert _first_difference(tree, expected) is None, _first_difference(tree, expected)
    np.testing.assert_equal((tree.fills, tree.sums), (expected.fills, expected.sums))
    np.testing.assert_equal(tree.slopes, expected.slopes)
    if tree.formulas or expected.formulas:  # a constant's mean may differ in its last bits
        np.testing.assert_equal(tree.formulas[:3], expected.formulas[:3])
        np.testing.assert_allclose(tree.formulas[3:], expected.formulas[3:], rtol=1e-6)
    for name in {each.name for each in fields(tree)} - {"levels", *LINEAR, *ignore}:
        ours, theirs = getattr(tree, name), getattr(expected, name)
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape), name
        if name not in ROUNDED:
            np.testing.assert_array_equal(ours, theirs, name)
    np.testing.assert_allclose(
        tree.weighted_n_node_samples, expected.weighted_n_node_samples, rtol=1e-9
    )
    is_regression = expected.value.shape[2] == 1
    noise = 1e-300 if is_regression else 1e-12
    np.testing.assert_allclose(tree.impurity, expected.impurity, rtol=1e-8, atol=noise)
    spread = np.sqrt(expected.impurity)[:, None, None] if is_regression else 1e-3
    error = np.abs(tree.value - expected.value)
    assert (error <= 1e-9 * spread + 1e-14 * np.abs(expected.value)).all(), error.max()


def _first_difference(tree, expected):
    def split(of, node):
        levels = [side.tolist() for side in of.seen_levels(node)]
        return int(of.feature[node]), float(of.threshold[node]), levels, of.missing_go_to_left[node]

    for node in range(min(tree.node_count, expected.node_count)):
        if split(tree, node) != split(expected, node):
            size = expected.n_node_samples[node]
            return f"node {node} of {size} rows: {split(tree, node)}, not {split(expected, node)}"
    return None


def _ordered_column(rng, n, missing):
    whole = np.iinfo(rng.choice(WHOLE_TYPES))
    ends = np.array([whole.min, whole.min + 1, 0, 1, whole.max - 1, whole.max], whole.dtype)
    kinds = [
        lambda: rng.normal(size=n),
        lambda: rng.normal(size=n).astype(np.float32),
        lambda: rng.normal(size=n).round(1),
        lambda: rng.integers(0, rng.integers(1, 6), n).astype(np.float32),
        lambda: rng.standard_cauchy(n) ** 3,
        lambda: rng.normal(size=n) * 10.0 ** rng.integers(-300, 300, n),
        lambda: rng.exponential(size=n) * (rng.random(n) < 0.3),
        lambda: rng.choice(EXTREMES, n),
        lambda: 1 + rng.integers(0, 20, n) * np.finfo(float).eps,  # no float lies between them
        lambda: np.arange(n, dtype=float),
        lambda: rng.random(n) < rng.random(),
        lambda: rng.integers(0, 30, n).astype(whole.dtype),
        lambda: rng.integers(whole.min, whole.max, n, whole.dtype),
        lambda: rng.choice(ends, n),
    ]
    column = kinds[rng.integers(len(kinds))]()
    if missing and column.dtype.kind == "f":
        column[_holes(rng, n)] = np.nan
    return column


def _categorical_column(rng, n, missing):
    n_levels = int(rng.choice([1, 2, 3, 4, 6, 9, 10, 11, 14, 40, 255, 256, 300, 65535]))
    used = rng.choice(n_levels, min(n_levels, rng.choice([5, 14, 400])), replace=False)
    codes = used[(rng.random(n) ** rng.choice([1, 2]) * len(used)).astype(int)]
    dtype = np.dtype(rng.choice(["f4", "f8", "i4", "i8", np.min_scalar_type(-n_levels).str]))
    column = codes.astype(dtype)
    if missing:
        column[_holes(rng, n)] = np.nan if dtype.kind == "f" and rng.random() < 0.7 else -1
    return column, n_levels


def _holes(rng, n):
    return rng.random(n) < rng.choice([0, 0.05, 0.2, 0.2, 0.6, 1])


def _signal(rng, columns, n_levels):
    """Values that depend on the columns, with more or less noise."""
    signal = rng.normal(size=len(columns[0])) * rng.choice([1e-6, 0.1, 0.5, 5])
    for column, levels in zip(columns, n_levels, strict=True):
        values, ranks = np.unique(column, return_inverse=True)
        effects = rng.random(len(values)) if levels else np.linspace(0, 1, len(values))
        signal += rng.normal() * effects[ranks]
    return signal


def _classes(signal, n_classes):
    return (signal.argsort().argsort() * n_classes // len(signal)).astype(np.int32)


def _numbers(rng, signal):
    kinds = [
        signal,
        signal.round(),
        signal.round() * 0.1 + 1.1,
        signal + 1e9,
        signal * 1e-100,
        signal * 1e100,
        signal * rng.standard_cauchy(len(signal)) ** 3,
        signal + 1e12 * (signal > np.median(signal)),
    ]
    return kinds[rng.integers(len(kinds))]


def _weights(rng, n):
    kinds = [
        rng.integers(0, 4, n).astype(float),
        rng.random(n),
        rng.choice([0.1, 0.2, 0.3], n),
        np.full(n, 0.1),
        10.0 ** rng.uniform(-6, 6, n),
        np.where(rng.random(n) < 0.1, 1e18, 1.0),
        rng.random(n) * rng.choice([1e-200, 1e200]),
    ]
    return kinds[rng.integers(len(kinds))]


def _limits(rng, impurity):
    drawn = {
        "max_depth": int(rng.integers(1, 6)),
        "min_samples_split": int(rng.integers(2, 20)),
        "min_samples_leaf": int(rng.choice([2, 3, 5, 12])),
        "min_impurity_decrease": impurity * float(rng.choice([1e-3, 0.01, 0.0625])),
        "max_leaf_nodes": int(rng.integers(2, 25)),
        "min_weight_fraction_leaf": float(rng.choice([0.01, 0.1, 0.25])),
    }
    return Limits(**{name: value for name, value in drawn.items() if rng.random() < 0.35})


def _blocks(rng, columns):
    """Neighbouring columns of one type as a read-only block, in one of several layouts."""
    layouts = [
        np.ascontiguousarray,
        np.asfortranarray,
        lambda block: block[::-1, ::-1].copy()[::-1, ::-1],
        lambda block: block.repeat(2, axis=0).repeat(3, axis=1)[::2, ::3],
    ]
    runs = itertools.groupby(columns, lambda column: column.dtype)
    blocks = [layouts[rng.integers(len(layouts))](np.column_stack(list(run))) for _, run in runs]
    for block in blocks:
        block.setflags(write=False)
    return blocks
