"""The compiled engine grows the reference's tree, node for node."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from fasttree.reference.growth import apply
from fasttree.tree.growth import grow
from fasttree.tree.limits import Limits
from fasttree.tree.training import SIMD_LEVELS, KernelConfig, TrainingTable
from tests.tree.problems import EXTREMES, Problem, assert_same_tree, make_problem, seeds

# Few bins and a low cut-off make small tables run through histograms, bounds and refinement.
configs = st.builds(
    KernelConfig,
    max_bins=st.sampled_from([2, 3, 4, 8, 16, 40, 255]),
    small_node_rows=st.sampled_from([2, 2, 8, 50]),
    batch_cells=st.sampled_from([64, 4096]),
    simd=st.sampled_from(SIMD_LEVELS),
)
PLAIN = {
    "missing": False,
    "categories": False,
    "weighted": False,
    "limited": False,
    "subset": False,
}


def compiled_tree(problem, config=None, n_threads=1):
    table = TrainingTable(problem.blocks, problem.n_levels, config=config or KernelConfig())
    return problem.grow(grow, table, n_threads=n_threads)


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize("feature", [None, *PLAIN])
@settings(max_examples=25)
@given(seed=seeds, config=configs)
def test_each_feature_alone(task, feature, seed, config):
    problem = make_problem(seed, task=task, **{name: name == feature for name in PLAIN})
    assert_same_tree(compiled_tree(problem, config), problem.reference_tree())


@settings(max_examples=200)
@given(seeds, configs)
def test_all_features_together(seed, config):
    problem = make_problem(seed)
    expected = problem.reference_tree()
    assert_same_tree(compiled_tree(problem, config), expected)
    assert_same_tree(compiled_tree(problem), expected)


@settings(max_examples=200)
@given(st.data(), configs, st.sampled_from(["entropy", "gini", "squared_error"]))
def test_tiny_tables_of_extreme_values(data, config, criterion):
    shape = data.draw(st.tuples(st.integers(1, 16), st.integers(1, 3)))
    X = data.draw(arrays(np.float64, shape, elements=st.sampled_from(EXTREMES) | st.floats()))
    labels = data.draw(arrays(np.int32, len(X), elements=st.integers(0, 2), fill=st.nothing()))
    target, n_classes = (labels * 0.1, 0) if criterion == "squared_error" else (labels, 3)
    problem = Problem([X], np.zeros(shape[1], np.int32), target, criterion, n_classes)
    assert_same_tree(compiled_tree(problem, config), problem.reference_tree())


@settings(max_examples=12)
@given(seeds)
def test_nodes_large_enough_for_the_default_bins(seed):
    problem = make_problem(seed, n=2000, subset=False)
    problem = replace(problem, limits=replace(problem.limits, max_depth=3))
    assert_same_tree(compiled_tree(problem), problem.reference_tree())


def noise(rng):
    return rng.random((1500, 30)), rng.integers(0, 2, 1500), 255


def blurred_copies(rng):
    """Two rows to a bin, where the squared-error bound is tight."""
    signal = np.linspace(-1, 1, 80)
    return signal[:, None] + rng.normal(0, 0.3, (80, 20)), signal > 0, 40


def many_coins(rng):
    """More columns than the screen takes at once."""
    return rng.integers(0, 2, (150, 400)), rng.integers(0, 2, 150), 16


@pytest.mark.parametrize("criterion", ["entropy", "gini", "squared_error"])
@pytest.mark.parametrize("jitter", [0, 1e-7, 1e-5])
@pytest.mark.parametrize(("make", "n_tables"), [(noise, 1), (blurred_copies, 50), (many_coins, 3)])
def test_histograms_and_sorting_agree_where_rivals_are_close(criterion, jitter, make, n_tables):
    """Nearly equal columns and weights leave a bold bound no room to hide."""
    n_classes = 0 if criterion == "squared_error" else 2
    for rng in np.random.default_rng(0).spawn(n_tables):
        X, labels, max_bins = make(rng)
        weights = 1 + jitter * rng.random(len(X)) if jitter else None
        n_levels = np.zeros(X.shape[1], np.int32)
        problem = Problem([X], n_levels, labels, criterion, n_classes, weights=weights)
        assert_same_tree(
            compiled_tree(problem, KernelConfig(max_bins=max_bins, small_node_rows=1)),
            compiled_tree(problem, KernelConfig(small_node_rows=len(X))),
        )


@pytest.mark.parametrize("criterion", ["entropy", "gini"])
def test_the_screen_allows_for_the_rounding_of_hundreds_of_classes(criterion):
    rng = np.random.default_rng(0)
    weights = np.r_[1, 1.2e-4 * (1 + 1e-4 * rng.random(500))[1:]]
    X = np.zeros((500, 200))
    for column in X.T:
        column[1 + rng.choice(499, 20, replace=False)] = 1
    limits = Limits(max_depth=1)
    problem = Problem([X], np.zeros(200, np.int32), np.arange(500), criterion, 500, limits, weights)
    assert_same_tree(compiled_tree(problem), problem.reference_tree())


@settings(max_examples=25)
@given(seeds, configs)
def test_every_set_of_up_to_ten_levels(seed, config):
    problem = make_problem(seed, n=60, categories=False)
    rng = np.random.default_rng(seed)
    codes = rng.integers(-1, rng.integers(6, 10, 3), (60, 3))
    min_rows = int(rng.choice([1, 2, 5] if problem.n_classes > 2 else [2, 5]))
    problem = replace(
        problem,
        blocks=[codes, codes[:, :1]],
        n_levels=np.int32([9] * 4),
        limits=replace(problem.limits, min_samples_leaf=min_rows, max_depth=2),
    )
    assert_same_tree(compiled_tree(problem, config), problem.reference_tree())


@pytest.mark.parametrize("n_classes", [0, 2, 12])
def test_hundreds_of_levels_at_one_node(n_classes):
    rng = np.random.default_rng(n_classes)
    codes = rng.integers(-1, 400, (1200, 1), np.int32)
    signal = rng.normal(size=401)[codes[:, 0]] + rng.normal(size=1200)
    target = (signal * 2 % n_classes).astype(np.int32) if n_classes else signal
    criterion = "gini" if n_classes else "squared_error"
    problem = Problem([codes], np.int32([400]), target, criterion, n_classes, Limits(max_depth=3))
    expected = problem.reference_tree()
    assert expected.level_offsets[1] > 255
    assert_same_tree(compiled_tree(problem), expected)


@pytest.mark.parametrize("seed", [25, 157])
@pytest.mark.parametrize("small_node_rows", [2, 1000])
def test_levels_far_lighter_than_their_node_keep_their_order(seed, small_node_rows):
    problem = make_problem(seed)
    config = KernelConfig(small_node_rows=small_node_rows)
    assert_same_tree(compiled_tree(problem, config), problem.reference_tree())


@settings(max_examples=15)
@given(seeds, configs)
def test_wide_tables_of_mostly_constant_columns(seed, config):
    problem = make_problem(seed, n=150, categories=False)
    rng = np.random.default_rng(seed)
    shape = 150, rng.choice([9, 70, 140])
    rare = rng.random(shape) < rng.choice([0, 0.02, 0.06, 0.5], shape[1])
    sparse = np.where(rare, rng.integers(-2, 3, shape), rng.choice([0, 1, np.nan], shape[1]))
    problem = replace(
        problem,
        blocks=[sparse, *problem.blocks],
        n_levels=np.pad(problem.n_levels, (shape[1], 0)),
        limits=replace(problem.limits, max_depth=4),
    )
    assert_same_tree(compiled_tree(problem, config), problem.reference_tree())


@settings(max_examples=40)
@given(seeds, configs)
def test_threads_and_simd_levels_change_nothing(seed, config):
    problem = make_problem(seed, n=1500)
    expected = compiled_tree(problem, config)
    for simd in SIMD_LEVELS:
        tree = compiled_tree(problem, replace(config, simd=simd), n_threads=2)
        assert_same_tree(tree, expected)
        for sums in ("value", "impurity", "weighted_n_node_samples"):
            np.testing.assert_array_equal(getattr(tree, sums), getattr(expected, sums))


@settings(max_examples=40)
@given(seeds, configs)
def test_the_order_of_unweighted_rows_changes_nothing(seed, config):
    problem = make_problem(seed, task="classification", weighted=False, subset=False, n=1000)
    order = np.random.default_rng(seed).permutation(1000)
    blocks = [block[order] for block in problem.blocks]
    shuffled = replace(problem, blocks=blocks, target=problem.target[order])
    assert_same_tree(compiled_tree(shuffled, config), compiled_tree(problem))


@settings(max_examples=60)
@given(seeds, configs)
def test_whole_weights_equal_repeated_rows(seed, config):
    problem = make_problem(seed, weighted=False, limited=False, subset=False, n=300)
    counts = np.random.default_rng(seed).integers(0, 4, 300)
    blocks = [block.repeat(counts, axis=0) for block in problem.blocks]
    repeated = replace(problem, blocks=blocks, target=problem.target.repeat(counts))
    assert_same_tree(
        compiled_tree(replace(problem, weights=counts.astype(float)), config),
        compiled_tree(repeated, config),
        ignore=["n_node_samples"],
    )


@settings(max_examples=60)
@given(seeds, st.sampled_from([1, 2]))
def test_rows_reach_the_same_leaves_even_with_values_and_levels_never_seen(seed, n_threads):
    problem = make_problem(seed, weighted=False, n=200)
    tree = compiled_tree(replace(problem, rows=np.arange(60)))
    for rows in (None, np.random.default_rng(seed).integers(0, 200, 50)):
        np.testing.assert_array_equal(
            tree.apply(problem.blocks, rows, n_threads), apply(tree, problem.blocks, rows)
        )


@settings(max_examples=40)
@given(seeds, st.sampled_from("CF"))
def test_float32_rows_are_compared_with_the_float64_threshold(seed, order):
    rng = np.random.default_rng(seed)
    tiny, huge = np.finfo(np.float32).smallest_subnormal, np.finfo(np.float32).max
    near = np.float32([0.1, -0.1, 1, tiny, -tiny, 0, huge, -huge, np.inf, -np.inf, np.nan])
    with np.errstate(over="ignore"):
        cells = np.r_[near, np.nextafter(near, np.inf), np.nextafter(near, -np.inf)]
    values = np.r_[EXTREMES, cells, cells.astype(float) * (1 + 1e-12), 0.1, -0.1]
    labels = rng.integers(0, 2, 100, np.int32)
    tree = compiled_tree(Problem([rng.choice(values, (100, 2))], np.zeros(2, np.int32), labels))
    rows = [np.asarray(rng.choice(cells, (300, 2)), np.float32, order)]
    np.testing.assert_array_equal(tree.apply(rows), apply(tree, rows))


@pytest.mark.parametrize("criterion", ["entropy", "gini"])
@settings(max_examples=12)
@given(seed=seeds, config=configs)
def test_large_nodes_of_many_classes(criterion, seed, config):
    problem = make_problem(seed, task="classification", subset=False, n=400)
    labels = (np.random.default_rng(seed).integers(0, 60, 400) + problem.target) % 60
    limits = replace(problem.limits, max_depth=2)
    problem = replace(problem, target=labels, n_classes=60, criterion=criterion, limits=limits)
    assert_same_tree(compiled_tree(problem, config), problem.reference_tree())
