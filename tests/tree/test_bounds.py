"""No split gains more than its bound. Whole trees would show a fault only if it hid the winner."""

from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given, settings

from fasttree import _tolerances as tolerances
from fasttree._core.data.matrix import FeatureMatrix
from fasttree._core.growth import screen_probe
from fasttree._core.growth.node_search import NodeSearch
from fasttree._core.growth.splitter import Splitter, root_of
from fasttree._core.rows.part_cells import PartCells
from fasttree._core.rows.part_rows import PartRows
from fasttree._core.rows.tree_rows import TreeRows
from fasttree._core.search.from_sums import SumSearch, scale_of
from fasttree._core.search.request import SplitRules
from fasttree.reference import criteria as reference
from fasttree.tree.criteria import CRITERIA
from fasttree.tree.limits import Limits
from fasttree.tree.training import SIMD_LEVELS
from tests.tree.problems import seeds

CLASS_CRITERIA = [name for name, each in CRITERIA.items() if each.task == "classification"]
each_criterion = pytest.mark.parametrize(
    "criterion", [name for name, each in CRITERIA.items() if each.is_of_sums]
)
each_simd_level = pytest.mark.parametrize("simd_level", range(len(SIMD_LEVELS)), ids=SIMD_LEVELS)


def x_log_x(x):
    return x * np.log(np.where(x > 0, x, 1))


# A side's weight times its impurity, less terms that no split changes. `sums` has a row for each
# side: its class weights, or its weight and its weighted sum of targets.
COSTS = {
    "entropy": lambda sums: (x_log_x(sums.sum(1)) - x_log_x(sums).sum(1)) / np.log(2),
    "gini": lambda sums: sums.sum(1) - (sums**2).sum(1) / sums.sum(1),
    "squared_error": lambda sums: -(sums[:, 1] ** 2) / sums[:, 0],
    "poisson": lambda sums: -sums[:, 0] * x_log_x(sums[:, 1] / sums[:, 0]),
}


@dataclass
class Node:
    """Rows in the order of one column, and the gains of their splits by brute force."""

    criterion: str
    target: np.ndarray
    weights: np.ndarray | None

    def __post_init__(self):
        self.kernel, self.n_rows = CRITERIA[self.criterion].kernel, len(self.target)
        weights = np.ones(self.n_rows) if self.weights is None else self.weights
        self.weight, shares = weights.sum(), weights / weights.sum()
        self.n_classes = 0 if self.kernel.is_regression else int(self.target.max()) + 1
        self.impurity = reference.CRITERIA[self.criterion](
            self.target.tolist(), weights.tolist(), self.n_classes
        ).impurity
        if self.n_classes:
            self.moments, self.terms = (1, 0, 1), np.eye(self.n_classes)[self.target]
        else:
            mean = shares @ self.target
            deviation = np.sqrt(shares @ (self.target - mean) ** 2)
            self.moments = 1, mean, deviation
            center = scale_of(self.kernel, self.weight, self.moments, False)[2]
            unit = mean if self.criterion == "poisson" else deviation  # of the kernel's gains
            self.terms = np.column_stack([np.ones(self.n_rows), (self.target - center) / unit])
        self.terms = self.terms * shares.astype(np.longdouble)[:, None]

    def gains(self, left, right):
        cost = COSTS[self.criterion]
        gains = cost(self.terms.sum(0, keepdims=True)) - cost(left) - cost(right)
        if self.criterion == "poisson":
            gains[np.minimum(left[:, 1], right[:, 1]) <= 1e-12] = -1  # not allowed
        return gains.astype(float)

    def prefix_gains(self, n_missing_left):
        """Item `i` is for the first `i` rows, and the last `n_missing_left`, going left."""
        terms = np.roll(self.terms, n_missing_left, axis=0)
        gains = self.gains(terms.cumsum(0)[:-1], terms[::-1].cumsum(0)[-2::-1])
        return np.pad(gains, 1)[n_missing_left:]


def awkward_node(criterion, rng, n_rows, class_counts=(2, 2, 3, 5, 12, 13, 60, 300)):
    """Targets in runs, which put the best split inside a range; outliers; very uneven weights."""
    signal = np.sin(np.linspace(0, rng.choice([2, 10, 100]), n_rows) + rng.random())
    signal += rng.normal(size=n_rows) * rng.choice([1e-9, 0.1, 3])
    ranks = signal.argsort().argsort() / n_rows
    if CRITERIA[criterion].task == "classification":
        n_classes = rng.choice(class_counts)
        classes = (ranks ** rng.choice([1, 4]) * n_classes).astype(int)
        classes[rng.choice(n_rows, 2, replace=False)] = 0, 1
        target = np.unique(classes, return_inverse=True)[1].astype(np.int32)
    else:
        outliers = np.abs(rng.standard_cauchy(n_rows)) ** 2
        kinds = [ranks, ranks > 0.9, ranks + 1e4, ranks * outliers, rng.poisson(2 * ranks)]
        target = kinds[rng.integers(len(kinds))].astype(float)
        target[rng.choice(n_rows, 2, replace=False)] = target.min(), target.max() + 1
    uneven = [rng.random(n_rows) + 0.01, 10 ** rng.uniform(-6, 6, n_rows), 1e-9 ** (ranks > 0.5)]
    return Node(criterion, target, [None, None, *uneven][rng.integers(5)])


def plain_node(criterion):
    rng = np.random.default_rng(0)
    target = rng.random(500) < np.linspace(0.2, 0.8, 500)
    is_classes = CRITERIA[criterion].task == "classification"
    return Node(criterion, target.astype(np.int32 if is_classes else float), None)


def range_sums(node, edges, scale):
    """The kernels' histogram of a column whose bins end at these rows. The rest are missing."""
    bins = (np.searchsorted(edges, np.arange(node.n_rows), "right") - 1).astype(np.uint16)
    cells = PartCells(FeatureMatrix([bins[:, np.newaxis]]), [bins], np.array([len(edges)]))
    target = node.target.astype(np.uint16 if node.n_classes else float)
    all_rows, bounds = np.arange(node.n_rows, dtype=np.int32), np.array([[0, node.n_rows]])
    rows = PartRows(all_rows, bounds, target, node.weights, node.n_classes)
    sums = np.zeros((len(edges), node.n_classes + 1 if node.n_classes else 4), np.int64)
    cells.count(rows, np.zeros(1, int), np.array([scale], float), np.zeros((1, 3), int), sums)
    return sums


def range_bounds(node, edges, n_missing, simd_level):
    """The bound and the best gain inside each range of rows that holds a split."""
    is_weighted = node.weights is not None
    scale = scale_of(node.kernel, node.weight, node.moments, not is_weighted)
    sums = range_sums(node, edges, scale)
    # Limits that no split meets leave no gain to beat, and so every range unresolved.
    rules = SplitRules(1, np.ones(1, np.int8), tolerances)
    search = SumSearch(node.kernel, rules, node.n_classes, 1, is_weighted, simd_level=simd_level)
    search.begin(sums, node.weight, node.impurity, node.moments, scale, (np.inf, np.inf))
    search.add_bins(0, sums, np.tile([0.0, 1.0], (len(edges) - 1, 1)))
    indexes, bounds = np.array(search.open_bounds()).reshape(-1, 2).T
    indexes = indexes.astype(int)

    divisible = np.flatnonzero(np.diff(edges) > 1)
    sides = [n_missing, 0] if n_missing else [0]
    assert indexes.tolist() == divisible.tolist() * len(sides)
    best_gains = [
        gains[edges[i] + 1 : edges[i + 1]].max()
        for gains in map(node.prefix_gains, sides)
        for i in divisible
    ]
    return bounds, np.array(best_gains)


def search_and_root(node, X, simd_level, n_levels=0, min_samples_leaf=1):
    rows = TreeRows(node.kernel, node.n_classes, simd_level)
    rows.fill(node.target, node.weights, None)
    matrix = FeatureMatrix([X], np.full(X.shape[1], n_levels, np.int32))
    rules = SplitRules(min_samples_leaf, None, tolerances)
    search = NodeSearch(rows, matrix, None, None, rules, None, None, simd_level, lambda: None)
    return search, root_of(rows, True, 0)


def searched(*arguments, **keywords):
    """A search that has just split these rows as a small node."""
    search, root = search_and_root(*arguments, **keywords)
    splitter = Splitter(search, None)
    splitter.begin(root, Limits(max_depth=1), root.weight)
    screen_probe.screen_every_node(search)
    splitter.load(root)
    splitter.split_level()
    return search


def threshold_bounds(node, X, simd_level):
    """The screen's bound and the gain of each split. Columns ascend, with missing values last."""
    columns, n_left, is_missing_left, bounds = screen_probe.threshold_bounds(
        searched(node, X, simd_level)
    )
    gains = np.empty(len(bounds))
    for j, column in enumerate(X.T):
        own = columns == j
        gains[own] = gains_of_screened(node, column, n_left[own], is_missing_left[own])
    return bounds, gains


def gains_of_screened(node, column, n_left, is_missing_left):
    """Also checks that these are all the column's splits that could win."""
    n_missing = np.isnan(column).sum()
    cuts = np.flatnonzero(column[1:] > column[:-1]) + 1
    sides = [(~is_missing_left, 0, cuts)]
    if n_missing:
        with_missing_alone = [*cuts, node.n_rows - n_missing]
        sides = [(~is_missing_left, 0, with_missing_alone), (is_missing_left, n_missing, cuts)]
    gains = np.empty(len(n_left))
    for is_listed, n_moved, splits in sides:
        all_gains = node.prefix_gains(n_moved)
        gains[is_listed] = all_gains[n_left[is_listed]]
        assert np.isin(n_left[is_listed], splits).all()
        # A split may be left out only if it loses to the split on one side of it.
        skipped = np.setdiff1d(splits, n_left[is_listed])
        # Both of those are splits too, since the two rows next to it are alone with their values.
        assert (np.diff(column)[skipped - 2][skipped > 1] != 0).all()
        assert (np.diff(column, append=np.inf)[skipped] != 0).all()
        neighbours = np.maximum(all_gains[skipped - 1], all_gains[skipped + 1])
        assert (all_gains[skipped] < neighbours - node.kernel.tie).all()
    return gains


def assert_bounded(node, bounds, gains):
    # The searches keep whatever comes within five ties of the best gain: one to tie, four to round.
    assert (bounds >= gains - 4 * node.kernel.tie).all(), (gains - bounds).max()


@each_criterion
@each_simd_level
@settings(max_examples=30)
@given(seed=seeds)
def test_no_split_inside_a_range_beats_its_bound(criterion, simd_level, seed):
    rng = np.random.default_rng(seed)
    node = awkward_node(criterion, rng, rng.choice([5, 40, 600]))
    n_missing = rng.choice([0, 0, 1, node.n_rows // 3])
    n_present = node.n_rows - n_missing
    edges = np.unique([0, *rng.integers(0, n_present, rng.choice([0, 3, 20, 300])), n_present])
    assert_bounded(node, *range_bounds(node, edges, n_missing, simd_level))


@each_criterion
@each_simd_level
@settings(max_examples=25)
@given(seed=seeds)
def test_no_threshold_beats_its_screened_bound(criterion, simd_level, seed):
    rng = np.random.default_rng(seed)
    node = awkward_node(criterion, rng, rng.choice([4, 17, 100, 256, 257, 512, 513, 1500]))
    n_columns = rng.choice([1, 5]) if node.n_rows <= 512 else 1  # few enough to screen at once
    X = np.cumsum(rng.random((node.n_rows, n_columns)) < rng.choice([0.2, 1], n_columns), 0, float)
    X[0] = -1
    X[node.n_rows - rng.choice([0, 0, 1, node.n_rows // 3]) :, 0] = np.nan
    assert_bounded(node, *threshold_bounds(node, X, simd_level))


@each_criterion
@each_simd_level
@settings(max_examples=12)
@given(seed=seeds)
def test_no_set_of_levels_beats_its_screened_bound(criterion, simd_level, seed):
    rng = np.random.default_rng(seed)
    node, n_levels = awkward_node(criterion, rng, rng.choice([30, 300])), rng.integers(6, 11)
    codes = np.arange(node.n_rows) * n_levels // node.n_rows
    # With a minimum size of a leaf, every criterion tries all sets.
    search = searched(node, codes[:, None], simd_level, n_levels, min_samples_leaf=2)
    masks = np.arange(2 ** (n_levels - 1) - 1)
    goes_left = (2 * masks[:, None] + 1) >> np.arange(n_levels) & 1
    levels = np.add.reduceat(node.terms, np.searchsorted(codes, range(n_levels)))
    gains = node.gains(goes_left @ levels, (1 - goes_left) @ levels)
    assert_bounded(node, screen_probe.subset_bounds(search), gains)


@each_criterion
@each_simd_level
def test_bounds_are_tight_enough_to_rule_splits_out(criterion, simd_level):
    node = plain_node(criterion)
    bounds, gains = range_bounds(node, np.arange(0, 501, 4), 0, simd_level)
    assert (bounds < gains.max()).mean() > 0.5
    bounds, gains = threshold_bounds(node, np.arange(500.0)[:, None], simd_level)
    assert (bounds - gains)[gains >= 0].max() < 1e-3


@pytest.mark.parametrize("criterion", CLASS_CRITERIA)
@settings(max_examples=20)
@given(seed=seeds)
def test_no_split_of_many_classes_beats_its_running_bound(criterion, seed):
    rng = np.random.default_rng(seed)
    node = awkward_node(criterion, rng, rng.choice([300, 1000]), class_counts=[40, 300])
    start, column = rng.choice([0, 1, 150, 298]), np.arange(node.n_rows)[:, None]
    bounds = screen_probe.value_bounds(*search_and_root(node, column, 0), start)
    gains = node.prefix_gains(0)[start + 1 : -1]
    assert_bounded(node, bounds, gains)
    assert node.weights is not None or (bounds - gains).max() < 1e-7


@each_criterion
def test_brute_force_gives_the_references_gain(criterion):
    node = plain_node(criterion)
    plain = reference.CRITERIA[criterion](node.target.tolist(), [1.0] * 500, node.n_classes)
    gain = plain.gain(plain.sum_up(range(200)), plain.sum_up(range(200, 500)))
    # Each counts its tie tolerance in the units of its own gains.
    assert node.prefix_gains(0)[200] / node.kernel.tie == pytest.approx(gain / plain.tie)
