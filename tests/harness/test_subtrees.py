"""`subtree=`: each split's own tree is cut, and tested on that split's test rows."""

import json

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import fasttree as ft
from fasttree.tree.tables import LocalTable


def test_each_splits_tree_is_cut_by_its_training_rows(table):
    X, y = table
    tree, folds = ft.DecisionTreeClassifier(shrinkage=5), list(ft.KFold(3).split(X, y))
    metrics = ["accuracy", "roc_auc"]
    result = ft.evaluate(tree, X, y, resampling=folds, metrics=metrics, subtree=4, refit=True)
    cut = result.subtree
    for number, (train, test) in enumerate(folds):
        own = tree.fit(X[train], y[train]).subtree(4)
        area = roc_auc_score(y[test], own.predict_proba(X[test])[:, 1])
        found = [cut.scores[metric][number] for metric in metrics]
        assert found == pytest.approx([own.score(X[test], y[test]), area])
    assert cut.score() != result.score()
    assert cut.pooled("roc_auc") > 0.8
    assert cut.verdict.startswith("subtree is better than Zero Rule")
    assert ft.export.text(cut.model) == ft.export.text(tree.fit(X, y).subtree(4))
    assert (cut.subtree, result.baseline.subtree, result.by(y)["no"].subtree) == (None,) * 3


def test_nothing_is_grown_again_and_no_verdict_changes(table, monkeypatch):
    grown, grow = [], LocalTable.grow
    monkeypatch.setattr(LocalTable, "grow", staticmethod(lambda *a: grown.append(1) or grow(*a)))
    algorithms = {"full": ft.DecisionTreeClassifier(), "forest": ft.RandomForestClassifier(2)}
    plain, n_trees = ft.compare(algorithms, *table), len(grown)
    both = ft.compare(algorithms, *table, subtree=3)
    assert len(grown) == 2 * n_trees > 0
    assert (both.verdicts(), list(both)) == (plain.verdicts(), list(plain))
    assert (plain["full"].subtree, both["forest"].subtree) == (None, None)
    assert both["full"].subtree.name == "subtree of full"


def test_a_small_tree_is_its_own_subtree(table):
    result = ft.evaluate(ft.DecisionTreeClassifier(max_depth=2), *table, subtree=4)
    assert result.subtree.scores["accuracy"].tolist() == result.scores["accuracy"].tolist()


def test_the_stricter_test_has_subtrees_too():
    x, y = np.random.default_rng(0).normal(size=(2, 400)).cumsum(axis=1)
    X = np.c_[x, np.arange(400)]
    result = ft.evaluate(ft.DecisionTreeRegressor(), X, y, subtree=1)
    cut = result.subtree
    assert cut.stricter.tested_on == result.stricter.tested_on
    for each in (cut, cut.stricter):  # one leaf is the mean of the training rows
        assert each.score() == pytest.approx(each.baseline.score())
    saved = json.loads(json.dumps(result.to_dict(), allow_nan=False))["details"]["tree"]["subtree"]
    assert (saved["max_leaves"], saved["beats_baseline"]) == (1, False)
    assert saved["results"]["mae"]["score"] == cut.score("mae")
    assert saved["stricter"]["score"] == cut.stricter.score()


def test_on_a_test_table(table):
    X, y = table
    tree = ft.DecisionTreeClassifier()
    tested = ft.evaluate(tree, X[:120], y[:120], test=(X[120:], y[120:]), subtree=3)
    scored = ft.score(tree.fit(X[:120], y[:120]), X[120:], y[120:], subtree=3)
    expected = tree.subtree(3).score(X[120:], y[120:])
    assert tested.subtree.score() == scored.subtree.score() == pytest.approx(expected)
    assert tested.subtree.model.get_n_leaves() == 3
    assert expected != tested.score()


def test_a_bad_size_is_refused(table):
    with pytest.raises(ValueError, match="subtree must be a whole number from 1 to 100, not True"):
        ft.evaluate(ft.DecisionTreeClassifier(), *table, subtree=True)
