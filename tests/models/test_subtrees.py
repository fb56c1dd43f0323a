"""`subtree`, against every subtree there is, scored by its predictions on the training rows."""

import copy

import numpy as np
import pytest
from sklearn import metrics

import fasttree as ft
from fasttree.tree.pruning import Subtrees, impurity_gains, prune_to_size

rng = np.random.default_rng(0)
X = rng.normal(size=(500, 3))
NUMBERS = np.exp(np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] / 2 + rng.normal(0, 0.2, 500))
TWO, THREE = (NUMBERS > 1.8).astype(int), np.digitize(NUMBERS, [0.7, 1.6])
WEIGHTS = rng.integers(1, 4, 500)
COSTS = {(1, 0): 6}


def split_sets(tree, max_leaves, node=0):
    """Every subtree below the node, as its split nodes."""
    yield ()
    if tree.is_split[node] and max_leaves > 1:
        for left in split_sets(tree, max_leaves - 1, node + 1):
            for right in split_sets(tree, max_leaves - 1 - len(left), tree.children_right[node]):
                yield node, *left, *right


def cut_to(model, splits):
    cut = copy.copy(model)
    cut.tree_ = model.tree_.keep_splits(np.isin(np.arange(model.tree_.node_count), splits))
    return cut


def mistakes(model, y):
    return np.average(model.predict(X) != y, weights=WEIGHTS)


def cost(model, y, miss=6):
    return np.average((model.predict(X) != y) * np.where(y, miss, 1), weights=WEIGHTS)


def cost_at_threshold(model, y):
    return cost(model, y, 1 / model.settings_.threshold - 1)


def by(metric, method="predict"):
    return lambda model, y: metric(y, getattr(model, method)(X), sample_weight=WEIGHTS)


Classifier, Regressor = ft.DecisionTreeClassifier, ft.DecisionTreeRegressor
LOG_LOSS, SQUARES = by(metrics.log_loss, "predict_proba"), by(metrics.mean_squared_error)
CASES = {
    "entropy": (Classifier(), THREE, LOG_LOSS),
    "shrunk entropy": (Classifier(shrinkage=300), THREE, LOG_LOSS),
    "shrunk gini": (
        Classifier(criterion="gini", shrinkage=300),
        THREE,
        by(metrics.brier_score_loss, "predict_proba"),
    ),
    "accuracy": (Classifier(prune="cv", shrinkage=100), THREE, mistakes),
    "ranking": (Classifier(prune="auto", prune_metric="roc_auc"), TWO, LOG_LOSS),
    "costs": (Classifier(costs=COSTS), TWO, cost),
    "tuned costs": (Classifier(costs=COSTS, prune="auto"), TWO, cost),
    "threshold": (Classifier(prune="auto", prune_metric="f1"), TWO, cost_at_threshold),
    "squares": (Regressor(), NUMBERS, SQUARES),
    "shrunk squares": (Regressor(shrinkage=300), NUMBERS, SQUARES),
    "shrunk poisson": (
        Regressor(criterion="poisson", shrinkage=300),
        NUMBERS,
        by(metrics.mean_poisson_deviance),
    ),
    "medians": (Regressor(criterion="absolute_error"), NUMBERS, by(metrics.mean_absolute_error)),
    "sums and formulas": (Regressor(split_columns=2, leaf_columns=1), NUMBERS, SQUARES),
}


@pytest.mark.parametrize("case", CASES)
def test_no_subtree_of_that_size_has_a_lower_training_loss(case, tmp_path):
    model, y, loss = CASES[case]
    whole = model.fit(X, y, WEIGHTS).predict(X)
    assert model.get_n_leaves() > 5
    found = [(loss(cut_to(model, each), y), len(each) + 1) for each in split_sets(model.tree_, 5)]
    for size in range(1, 6):
        cut, lowest = model.subtree(size), min(own for own, n in found if n <= size)
        assert loss(cut, y) == pytest.approx(lowest, rel=1e-6)
        assert cut.get_n_leaves() == min(n for own, n in found if own <= lowest * (1 + 1e-9))
    ft.save_model(cut, tmp_path / "cut.json")
    assert ft.load_model(tmp_path / "cut.json").predict(X).tolist() == cut.predict(X).tolist()
    assert model.predict(X).tolist() == whole.tolist()


@pytest.mark.parametrize("seed", range(5))
def test_the_search_suits_any_losses(seed):
    rng = np.random.default_rng(seed)
    tree = Regressor().fit(np.arange(14.0)[:, None], rng.random(14)).tree_
    losses = rng.integers(-3, 9, tree.node_count) * tree.n_node_samples.astype(float)
    tree = tree.replace(impurity=losses)

    def total(cut):
        return cut.impurity[cut.leaf_nodes].sum(), cut.n_leaves

    nodes = np.arange(tree.node_count)
    found = [total(tree.keep_splits(np.isin(nodes, each))) for each in split_sets(tree, 14)]
    for size in range(1, 16):
        assert total(prune_to_size(tree, losses, size)) == min(f for f in found if f[1] <= size)


def test_it_finds_a_size_that_cost_complexity_pruning_jumps_over():
    model = Regressor().fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 10, 11, 0])
    path = Subtrees(model.tree_, impurity_gains(model.tree_))
    assert path.leaf_sums(np.ones(7)).tolist() == [4, 1]
    assert model.subtree(3).get_n_leaves() == 3


def test_it_keeps_monotonic_limits():
    model = Regressor(monotonic_cst=[1, 0, 0], shrinkage=20).fit(X, NUMBERS).subtree()
    rising = np.repeat(X[np.newaxis, :50], 40, axis=0)
    rising[..., 0] = np.linspace(-3, 3, 40)[:, np.newaxis]
    steps = np.diff(model.predict(rising.reshape(-1, 3)).reshape(40, 50), axis=0)
    assert (model.get_n_leaves(), steps.min()) == (12, 0)
    assert steps.max() > 0


@pytest.mark.parametrize("exponent", [-900, 900])
def test_the_targets_scale_changes_nothing(exponent):
    plain, scaled = (Regressor(shrinkage=50).fit(X, np.ldexp(NUMBERS, e)) for e in (0, exponent))
    assert scaled.subtree().apply(X).tolist() == plain.subtree().apply(X).tolist()


def test_leaves_that_predict_alike_are_merged_if_that_was_asked_for():
    rare = NUMBERS > 4  # so rare that no side of the first split predicts it
    models = (Classifier(merge_leaves=merges).fit(X, rare) for merges in (False, True))
    sizes = [model.subtree(2).get_n_leaves() for model in models]
    assert sizes == [2, 1]


def test_only_a_tree_that_stays_whole_keeps_its_intervals():
    model = Regressor(prune="auto", max_leaf_nodes=30).fit(X, NUMBERS)
    assert model.subtree(30).predict_interval(X).tolist() == model.predict_interval(X).tolist()
    assert model.subtree(3).pruning_curve_ is None
    with pytest.raises(ValueError, match="it is a subtree"):
        model.subtree(3).predict_interval(X)


@pytest.mark.parametrize("size", [0, 101, 2.5, True, "3", None])
def test_a_bad_size_is_refused(size):
    with pytest.raises(ValueError, match="max_leaves must be a whole number from 1 to 100"):
        Regressor().fit(X, NUMBERS).subtree(size)


def test_it_needs_a_fitted_tree():
    with pytest.raises(ValueError, match="not fitted"):
        Regressor().subtree()
