from contextlib import nullcontext
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from scipy.ndimage import gaussian_filter1d

import fasttree as ft
from fasttree.splits.split import Split
from fasttree.tree.growth import grow
from tests.tree.naive_pruning import best_leaves, node_costs, stopping_nodes
from tests.tree.problems import Problem, assert_same_tree, seeds


def noisy_problem(seed, n_classes, n=90):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 3))
    y = 3 * (X[:, 0] > 0) + rng.normal(size=n)
    if n_classes:
        y = np.digitize(y, np.linspace(0, 3, n_classes + 1)[1:-1]).astype(np.int32)
    criterion = "entropy" if n_classes else "squared_error"
    return Problem([X], np.zeros(3, np.int32), y, criterion, n_classes)


def tuned(problem, *, rule="cv", seed=0, folds=None, n_threads=1, grown_on=None):
    def recording(table, request, n_threads):
        if grown_on is not None:
            grown_on.append(request.rows)
        return grow(table, request, n_threads)

    kind = ft.DecisionTreeClassifier if problem.n_classes else ft.DecisionTreeRegressor
    model = kind(prune=rule, random_state=seed, n_jobs=n_threads)
    prepared = model.prepare(problem.blocks[0], problem.target, problem.weights)
    prepared.table.grow = recording

    def given_folds(rows, *_):
        return [Split(test, train.copy) for train, test in folds(rows)]

    with patch("fasttree.models.tuning.inner_folds", given_folds) if folds else nullcontext():
        model.fit_rows(prepared, problem.rows)
    return model.tree_, model.pruning_curve_


def thirds(rows):
    return [(np.delete(rows, slice(k, None, 3)), rows[k::3]) for k in range(3)]


def naive_losses(problem, train, test, alphas):
    """Prunes the fold's tree afresh at each alpha, and gives each test row's loss."""
    tree = replace(problem, rows=train).reference_tree()
    costs = node_costs(tree, misclassification=problem.n_classes > 0)
    if not problem.n_classes:
        variance = problem.reference_tree().impurity[0]
        alphas = np.outer(alphas, np.sqrt(tree.impurity / variance))
    reached, actual = tree.apply(problem.blocks, test), problem.target[test]
    nodes = [stopping_nodes(best_leaves(tree, costs, alpha), reached) for alpha in alphas]
    if problem.n_classes:
        return tree.majority_class[nodes] != actual
    return (tree.value[nodes, 0, 0] - actual) ** 2


@pytest.mark.parametrize("n_classes", [0, 2, 3])
@settings(max_examples=5)
@given(seed=seeds)
def test_the_curve_equals_pruning_each_fold_at_each_alpha(n_classes, seed):
    weights = np.random.default_rng(seed).uniform(0.5, 4, 45)
    problem = replace(noisy_problem(seed, n_classes, 45), weights=weights)
    tree, curve = tuned(problem, folds=thirds)
    alphas = [*np.sqrt(curve.alphas[:-1] * curve.alphas[1:]), 1e9]
    losses = np.empty((len(alphas), 45))
    for train, test in thirds(np.arange(45)):
        losses[:, test] = naive_losses(problem, train, test, alphas)
    errors = np.average(losses, axis=1, weights=weights)
    spread = np.linalg.norm((losses - errors[:, None]) * weights, axis=1) / weights.sum()
    np.testing.assert_allclose(curve.errors, errors, atol=1e-12)
    np.testing.assert_allclose(curve.standard_errors, spread, atol=1e-7)
    assert (curve.n_leaves[curve.chosen], curve.n_leaves[-1]) == (tree.n_leaves, 1)


@pytest.mark.parametrize("n_classes", [0, 2])
@pytest.mark.parametrize("rule", ["auto", "cv", "1se"])
def test_the_one_real_split_is_found_in_noise(n_classes, rule):
    tree, curve = tuned(noisy_problem(0, n_classes, 2000), rule=rule)
    assert curve.n_leaves[0] > 50
    assert tree.feature.tolist() == [0, -2, -2]


@pytest.mark.parametrize("n_classes", [0, 2])
@pytest.mark.parametrize("rule", ["auto", "cv", "1se"])
def test_a_pattern_without_noise_is_kept_whole(n_classes, rule):
    X = np.random.default_rng(0).integers(0, 2, (400, 3))
    parity = (X.sum(axis=1) % 2).astype(np.int32 if n_classes else float)
    tree, curve = tuned(replace(noisy_problem(0, n_classes), blocks=[X], target=parity), rule=rule)
    assert (tree.n_leaves, curve.errors[curve.chosen]) == (8, pytest.approx(0))


@pytest.mark.parametrize("n_classes", [0, 2])
def test_one_target_gives_one_leaf_without_error(n_classes):
    problem = noisy_problem(0, n_classes)
    tree, curve = tuned(replace(problem, target=np.ones_like(problem.target)))
    assert (tree.n_leaves, curve.errors.tolist(), curve.chosen) == (1, [0], 0)


def test_a_small_step_where_noise_is_low_outlives_the_noise_elsewhere():
    problem = noisy_problem(0, 0, 2000)
    is_noisy, high = problem.blocks[0][:, :2].T > 0
    y = np.where(is_noisy, 30 + np.random.default_rng(1).normal(0, 10, 2000), 0.8 * high)
    tree, _ = tuned(replace(problem, target=y))
    assert tree.feature.tolist() == [0, 1, -2, -2, -2]


@pytest.mark.parametrize("n_classes", [0, 3])
@settings(max_examples=15)
@given(seed=seeds)
def test_1se_takes_the_smallest_tree_that_is_good_enough_and_none_larger_than_cv(n_classes, seed):
    problem = noisy_problem(seed, n_classes)
    problem.blocks[0][:, 1] += problem.target  # a weaker cue, so that more sizes compete
    lowest, within = (tuned(problem, rule=rule)[1] for rule in ("cv", "1se"))
    errors = lowest.errors.round(10)
    limit = errors.min() + lowest.standard_errors[np.flatnonzero(errors == errors.min())[-1]]
    assert within.chosen == max(np.flatnonzero(errors <= limit)[-1], lowest.chosen)


@pytest.mark.parametrize("n_classes", [0, 3])
@settings(max_examples=3)
@given(seed=seeds)
def test_cv_takes_the_alpha_whose_neighbourhood_has_the_lowest_error(n_classes, seed):
    problem = noisy_problem(seed, n_classes, 36)
    _, curve = tuned(problem, folds=thirds)
    logs = np.arange(np.log(curve.alphas[-1]) + 4.001, np.log(curve.alphas[1]) - 4, -0.05)[::-1]
    losses = sum(
        naive_losses(problem, *fold, np.exp(logs)).sum(axis=1) for fold in thirds(np.arange(36))
    )
    smoothed = gaussian_filter1d(losses.astype(float), 0.5 / 0.05)[40:-40]
    sizes = np.searchsorted(curve.alphas, np.exp(logs[40:-40])) - 1
    assert smoothed[sizes == curve.chosen].min() == pytest.approx(smoothed.min(), rel=1e-3)


@pytest.mark.parametrize("n_classes", [0, 3])
def test_the_seed_matters_and_the_thread_count_does_not(n_classes):
    problem = noisy_problem(1, n_classes, 400)
    (tree, curve), (threaded_tree, threaded) = (tuned(problem, n_threads=n) for n in (1, 4))
    assert_same_tree(threaded_tree, tree)
    np.testing.assert_array_equal(threaded.errors, curve.errors)
    assert not np.array_equal(tuned(problem, seed=1)[1].errors, curve.errors)


@pytest.mark.parametrize(("n_rows", "n_folds"), [(1, 0), (2, 2), (7, 7), (40, 10)])
def test_one_tree_for_each_fold_and_each_row_held_out_once(n_rows, n_folds):
    grown_on, rows = [], np.arange(n_rows) * 2
    _, curve = tuned(replace(noisy_problem(2, 2), rows=rows), grown_on=grown_on)
    assert len(grown_on) == n_folds + 1
    assert np.bincount(np.concatenate(grown_on))[rows].tolist() == [max(n_folds, 1)] * n_rows
    assert set(np.concatenate(grown_on)) == set(rows)
    assert np.isnan(curve.errors).all() == (n_folds == 0)


@pytest.mark.parametrize("n_classes", [0, 3])
def test_each_fold_gets_its_share_of_low_and_high_targets(n_classes):
    grown_on, problem = [], noisy_problem(6, n_classes, 200)
    tuned(problem, grown_on=grown_on)
    for train in grown_on[1:]:
        held_out = np.sort(np.delete(problem.target, train))
        tens = np.sort(problem.target).reshape(20, 10)
        assert ((tens[:, 0] <= held_out) & (held_out <= tens[:, -1])).all()


def test_without_any_fold_nothing_useful_is_pruned():
    problem = noisy_problem(3, 2)
    tree, _ = tuned(problem, folds=lambda rows: [])
    assert_same_tree(tree, problem.reference_tree())


def test_rows_of_weight_zero_are_absent():
    problem, present = noisy_problem(4, 0), np.arange(90) % 3 > 0
    _, weighted = tuned(replace(problem, weights=present.astype(float)))
    _, subset = tuned(replace(problem, rows=np.flatnonzero(present)))
    np.testing.assert_allclose(weighted.errors, subset.errors)


@pytest.mark.parametrize(("scale", "weight"), [(1e-120, 1e200), (1e120, 1e-200)])
def test_the_scale_of_the_target_and_the_weights_changes_no_choice(scale, weight):
    problem = noisy_problem(5, 0)
    scaled = replace(problem, target=problem.target * scale, weights=np.full(90, weight))
    curve, expected = (tuned(each, rule="1se")[1] for each in (scaled, problem))
    assert curve.chosen == expected.chosen
    np.testing.assert_allclose(curve.standard_errors / scale**2, expected.standard_errors)
