"""Columns of many levels help a forest where they matter, and do no harm where they do not."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import fasttree as ft
from tests.models.test_forests import KINDS, outputs, take
from tests.tree.problems import assert_same_tree


def split_table(n_rows, n_levels, effect, cuts):
    """Two numbers that matter, and three texts, of which the first has this effect."""
    rng, size = np.random.default_rng(0), n_rows + 2000
    numbers, codes = rng.normal(size=(2, size)), rng.integers(0, n_levels, (3, size))
    y = numbers.sum(axis=0) + effect * rng.normal(size=n_levels)[codes[0]] + rng.normal(size=size)
    y = y if cuts is None else np.digitize(y, cuts)
    X = dict(zip("abcde", [*numbers, *codes.astype(str)], strict=True))
    return take(X, slice(n_rows)), y[:n_rows], take(X, slice(n_rows, None)), y[n_rows:]


def forest_for(cuts, **arguments):
    return getattr(ft, KINDS[cuts is None])(40, **arguments)


@pytest.mark.parametrize(("n_rows", "n_levels"), [(1000, 300), (300, 40), (500, 5000)])
@pytest.mark.parametrize("cuts", [[0], [-1, 0, 1], None])
def test_noise_does_not_take_over(n_rows, n_levels, cuts):
    X, y, new_X, new_y = split_table(n_rows, n_levels, 0, cuts)
    forest = forest_for(cuts).fit(X, y)
    without = forest_for(cuts).fit({name: X[name] for name in "ab"}, y)
    expected = without.score({name: new_X[name] for name in "ab"}, new_y)
    assert forest.score(new_X, new_y) > expected - 0.05
    assert forest.feature_importances_[2:].sum() < 0.4


@pytest.mark.parametrize("class_weight", ["balanced", "balanced_subsample"])
def test_heavy_rows_do_not_make_noise_look_real(class_weight):
    X, y, *_ = split_table(1000, 300, 0, [2.5])
    forest = ft.RandomForestClassifier(20, class_weight=class_weight).fit(X, y)
    assert forest.feature_importances_[2:].sum() < 0.4


@pytest.mark.parametrize("cuts", [[0], [-2, 0, 2], None])
def test_levels_that_matter_help(cuts):
    X, y, new_X, new_y = split_table(2000, 200, 2, cuts)
    forest, blind = forest_for(cuts).fit(X, y), forest_for(cuts, splitter="random").fit(X, y)
    assert forest.score(new_X, new_y) > blind.score(new_X, new_y) + 0.1
    assert forest.feature_importances_.argmax() == 2


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("max_features", [2, None])
def test_the_reference_and_any_threads_grow_the_same_trees(kind, max_features):
    X, y, *_ = split_table(150, 30, 2, [-1, 1])
    fast = getattr(ft, kind)(2, max_features=max_features).fit(X, y)
    plain = getattr(ft.reference, kind)(2, max_features=max_features).fit(X, y)
    for tree, expected in zip(fast.trees_, plain.trees_, strict=True):
        assert_same_tree(tree, expected)
    assert fast[0].splitter == "best"
    X, y, *_ = split_table(12_000, 200, 1, [-1, 1])
    forests = [getattr(ft, kind)(1, max_features=max_features, n_jobs=n) for n in (1, 3)]
    assert_array_equal(*(outputs(forest.fit(X, y), X) for forest in forests))


def test_a_forest_that_draws_nothing_is_the_exact_tree():
    X, y, *_ = split_table(300, 100, 0, [0])
    forest = ft.RandomForestClassifier(1, bootstrap=False, max_features=None).fit(X, y)
    assert_same_tree(forest.trees_[0], ft.DecisionTreeClassifier().fit(X, y).tree_)
