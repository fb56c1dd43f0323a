"""Searched trees: never worse than greedy, within every limit, and ordinary in all else."""

import itertools
import pickle
import signal

import numpy as np
import pandas as pd
import pytest

import fasttree as ft


def untidy_table(rng, n_rows):
    """Columns of every kind, and a signal that needs two of them at once."""
    X = pd.DataFrame(
        {
            "smooth": rng.normal(size=n_rows),
            "steps": rng.integers(0, 5, n_rows).astype(float),
            "distant": 1e15 + rng.integers(0, 400, n_rows),
            "extreme": rng.choice([-np.inf, -1e300, -0.0, 0.0, 5e-324, np.inf], n_rows),
            "constant": np.ones(n_rows),
            "colour": rng.choice(list("abcdef"), n_rows),
            "code": rng.integers(0, 300, n_rows).astype(str),
        }
    )
    signal = (X.smooth > 0.3) * (X.steps - 2) + (X.colour < "c") * np.sign(X.distant - 1e15 - 150)
    signal = signal + (X.extreme > 0) + rng.normal(0, 0.5, n_rows)
    for name in rng.choice(["smooth", "steps", "colour", "code"], rng.integers(3), replace=False):
        X[name] = X[name].mask(rng.random(n_rows) < 0.2)
    return X.drop(columns="code") if rng.random() < 0.6 else X, signal.to_numpy()


def random_case(seed):
    rng = np.random.default_rng(seed)
    X, signal = untidy_table(rng, int(rng.choice([12, 90, 700])))
    criterion = ["entropy", "gini", "squared_error", "poisson"][seed % 4]
    settings = {"criterion": criterion}
    sizes = [{"max_depth": 1}, {"max_depth": 2}, {"max_depth": 3}, {"max_depth": 4}]
    sizes += [{"max_leaf_nodes": 3}, {"max_leaf_nodes": 6}, {"max_depth": 3, "max_leaf_nodes": 5}]
    settings |= rng.choice(sizes)
    limits = {
        "min_samples_leaf": 9,
        "min_samples_split": 40,
        "min_weight_fraction_leaf": 0.08,
        "min_impurity_decrease": 0.01,
    }
    settings |= {name: limit for name, limit in limits.items() if rng.random() < 0.25}
    n_classes = int(rng.choice([2, 2, 4, 40])) if seed % 4 < 2 else 0
    if n_classes:
        y = signal.argsort().argsort() * n_classes // len(signal)
        if rng.random() < 0.3:
            settings["costs"] = {(int(y.max()), 0): 4.0, (0, int(y.max())): 0.5}
    else:
        y = rng.poisson(np.exp(signal / 2)) + 0.0 if criterion == "poisson" else 1e6 + signal
    if n_classes <= 2 and rng.random() < 0.4:
        settings["monotonic_cst"] = {"smooth": -1, "steps": 1}
    weights = rng.choice([0, 0.5, 1, 7], len(y)) if rng.random() < 0.4 else np.ones(len(y))
    kind = ft.DecisionTreeClassifier if n_classes else ft.DecisionTreeRegressor
    return kind, settings, X, y, weights


def training_loss(model, X, y, weights):
    predicted = model.predict(X)
    if model.criterion == "squared_error":
        return weights @ (predicted - y) ** 2
    if model.criterion == "poisson":
        return weights @ (predicted - y * np.log(predicted))
    costs = model.costs or {}
    return weights @ [
        costs.get(pair, pair[0] != pair[1]) for pair in zip(y, predicted, strict=True)
    ]


def same_tree(a, b):
    stored = a.tree_.stored.items()
    return all(np.array_equal(array, b.tree_.stored[name], True) for name, array in stored)


@pytest.mark.parametrize("seed", range(64))
def test_never_worse_than_greedy_and_within_every_limit(seed):
    kind, settings, X, y, weights = random_case(seed)
    greedy = kind(**settings).fit(X, y, weights)
    model = kind(**settings, lookahead=1).fit(X, y, weights)
    assert training_loss(model, X, y, weights) <= training_loss(greedy, X, y, weights) + 1e-7

    tree, leaves = model.tree_, model.tree_.leaf_nodes
    splits, left, right = tree.split_nodes, tree.children_left, tree.children_right
    assert tree.max_depth <= settings.get("max_depth", 99)
    assert tree.n_leaves <= settings.get("max_leaf_nodes", 99)
    assert (tree.n_node_samples[splits] >= model.min_samples_split).all()
    assert (tree.impurity[splits] > 0).all()
    if len(splits):
        assert tree.n_node_samples.min() >= model.min_samples_leaf
    if "costs" not in settings:  # with costs, these two limits apply to reweighted classes
        shares = tree.weighted_n_node_samples / weights.sum()
        assert shares.min() >= model.min_weight_fraction_leaf - 1e-9
        mass = shares * tree.impurity
        decreases = mass[splits] - mass[left[splits]] - mass[right[splits]]
        assert (decreases >= model.min_impurity_decrease - 1e-8).all()

    reached = model.apply(X)
    counts = np.bincount(reached, weights > 0, tree.node_count)
    totals = np.bincount(reached, weights, tree.node_count)
    assert (counts[leaves] == tree.n_node_samples[leaves]).all()
    assert totals[leaves] == pytest.approx(tree.weighted_n_node_samples[leaves])
    if "monotonic_cst" in settings:
        predict = getattr(model, "predict_proba", model.predict)
        rising = [predict(X.assign(steps=float(s), smooth=2.0 - s)).T[-1:] for s in range(5)]
        assert (np.diff(rising, axis=0) >= 0).all()
    else:
        measured = y if kind is ft.DecisionTreeRegressor else y == model.classes_[-1]
        sums = np.bincount(reached, weights * measured, tree.node_count)
        assert sums[leaves] / totals[leaves] == pytest.approx(tree.value[leaves, 0, -1])


@pytest.mark.parametrize("size", [{"max_depth": 3}, {"max_leaf_nodes": 7}])
@pytest.mark.parametrize(
    "settings",
    [
        {"criterion": "entropy"},
        {"criterion": "gini", "min_samples_leaf": 40},
        {"criterion": "entropy", "costs": {(1, 0): 5}},
        {"criterion": "squared_error"},
        {"criterion": "squared_error", "monotonic_cst": {"steps": 1}},
        {"criterion": "poisson"},
    ],
    ids=str,
)
def test_finds_an_interaction_that_greedy_growth_misses(size, settings):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((1500, 6)), columns=[*"abcde", "steps"])
    X["colour"] = rng.choice(["red", "green", "blue", "grey", None], len(X))
    hidden = (X.a > 0.5) ^ X.colour.isin(["red", "grey"])
    X.loc[(X.a > 0.5) & (X.b > 0.8), "a"] = np.nan
    X[["c", "d", "steps"]] += 0.15 * hidden.to_numpy()[:, np.newaxis]  # a tempting first split
    is_classifier = settings["criterion"] in ("entropy", "gini")
    kind = ft.DecisionTreeClassifier if is_classifier else ft.DecisionTreeRegressor
    y = hidden.to_numpy(int) + (0 if is_classifier else 1)
    assert kind(**size, **settings).fit(X, y).score(X, y) < 0.95
    model = kind(**size, **settings, lookahead=1).fit(X, y)
    assert model.score(X, y) == pytest.approx(1)
    assert model.get_n_leaves() <= 5  # four are enough, but one may patch a binned threshold


def test_thresholds_are_exact_between_many_distinct_values():
    X = np.random.default_rng(1).random((12_000, 4))
    y = (X[:, 0] > 0.4837) ^ (X[:, 1] > 0.5219)
    model = ft.DecisionTreeClassifier(max_depth=2, lookahead=1).fit(X, y)
    assert model.score(X, y) == 1
    tree = model.tree_
    middles = tree.value_below / 2 + tree.value_above / 2
    assert (tree.threshold == middles).all()


@pytest.mark.parametrize("seed", range(6))
def test_two_levels_are_optimal_where_columns_have_few_values(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(0, 5, (80, 3)), rng.integers(0, 3, 80)
    splits = [X[:, column] <= value for column, value in itertools.product(range(3), range(5))]

    def most_correct(rows, depth):
        if not depth:
            return np.bincount(y[rows], minlength=1).max()
        return max(sum(most_correct(rows & s, depth - 1) for s in (t, ~t)) for t in splits)

    model = ft.DecisionTreeClassifier(max_depth=2, lookahead=2).fit(X, y)
    assert (model.predict(X) == y).sum() == most_correct(np.ones(80, bool), 2)


def test_threads_and_simd_levels_change_nothing(monkeypatch):
    X, signal = untidy_table(np.random.default_rng(3), 20_000)
    for kind, y in (ft.DecisionTreeClassifier, signal > 0), (ft.DecisionTreeRegressor, signal):
        monkeypatch.delenv("FASTTREE_CPU", raising=False)
        first = kind(max_depth=3, lookahead=1, n_jobs=1).fit(X, y)
        monkeypatch.setenv("FASTTREE_CPU", "portable")
        assert same_tree(first, kind(max_depth=3, lookahead=1, n_jobs=3).fit(X, y))


def test_held_out_rows_have_no_say():
    X, signal = untidy_table(np.random.default_rng(4), 1500)
    X, train, test = X[["smooth", "steps", "distant"]], np.arange(1000), np.arange(1000, 1500)
    model = ft.DecisionTreeRegressor(max_depth=3, lookahead=1)
    result = ft.evaluate(model, X, signal, resampling=[(train, test)])
    alone = model.fit(X.iloc[train], signal[train]).predict(X.iloc[test])
    assert (result.predictions["predicted"] == alone).all()


@pytest.mark.parametrize("unit", [2.0**-700, 2.0**700])
def test_the_units_of_targets_and_weights_change_nothing(unit):
    X, y = untidy_table(np.random.default_rng(5), 300)
    weights = np.random.default_rng(5).integers(1, 4, len(y))
    model = ft.DecisionTreeRegressor(max_depth=3, lookahead=1)
    leaves = model.fit(X, y, weights).apply(X)
    assert (model.fit(X, y * unit, weights / unit).apply(X) == leaves).all()


def test_the_result_prunes_saves_and_exports(tmp_path):
    X, signal = untidy_table(np.random.default_rng(6), 400)
    X, y = X.drop(columns=["extreme", "code"], errors="ignore"), signal > 0
    model = ft.DecisionTreeClassifier(max_depth=4, lookahead=1).fit(X, y)
    assert not same_tree(model, ft.DecisionTreeClassifier(max_depth=4).fit(X, y))
    ft.save_model(model, tmp_path / "model.json")
    assert same_tree(model, ft.load_model(tmp_path / "model.json"))
    assert same_tree(model, pickle.loads(pickle.dumps(model)))
    exported = {}
    exec(ft.export.python(model), exported)
    assert [exported["predict"](row) for row in X.to_dict("records")] == model.predict(X).tolist()
    pruned = ft.DecisionTreeClassifier(max_depth=4, lookahead=1, ccp_alpha=0.03).fit(X, y)
    assert 1 < pruned.get_n_leaves() < model.get_n_leaves()
    assert pruned.tree_.feature[0] == model.tree_.feature[0]


def test_self_tuning_keeps_the_search_only_where_it_helps():
    rng = np.random.default_rng(7)
    X = rng.random((400, 8))
    model = ft.DecisionTreeClassifier(max_depth=2, lookahead=1, prune="auto")
    assert model.fit(X, (X[:, 0] > 0.5) ^ (X[:, 1] > 0.5)).settings_.lookahead == 1
    noisy = (X[:, 0] > 0.5) ^ (rng.random(400) < 0.2)
    assert model.fit(X, noisy).settings_.lookahead == 0


def test_a_size_is_required():
    with pytest.raises(ValueError, match="set max_depth or max_leaf_nodes"):
        ft.DecisionTreeClassifier(lookahead=1).fit([[0], [1]], [0, 1])


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer signal")
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_ends_a_search_that_would_take_hours(n_jobs):
    rng = np.random.default_rng(8)
    model = ft.DecisionTreeClassifier(max_depth=6, lookahead=10_000, n_jobs=n_jobs)
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    try:
        with pytest.raises(KeyboardInterrupt):
            model.fit(rng.random((10_000, 10)), rng.integers(0, 2, 10_000))
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
