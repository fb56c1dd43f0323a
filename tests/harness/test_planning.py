"""Others' splits, and what the outer splits mean for the inner ones."""

import numpy as np
import pytest
from sklearn import model_selection as sk

import fasttree as ft
from fasttree.harness.resampling.planning import make_plan
from fasttree.harness.resampling.splits import Scheme
from fasttree.harness.target import make_target
from fasttree.models import trees


@pytest.mark.parametrize(
    ("resampling", "scheme", "repeats"),
    [
        (sk.KFold(5), Scheme.FOLDS, 1),
        (sk.RepeatedStratifiedKFold(n_splits=4, n_repeats=3, random_state=0), Scheme.FOLDS, 3),
        (list(sk.KFold(5).split(range(200)))[:3], Scheme.FOLDS, 1),
        (sk.ShuffleSplit(6, random_state=0), Scheme.HOLD_OUT, 6),
        ([(range(150), range(150, 200))], Scheme.HOLD_OUT, 1),
        (sk.LeaveOneOut(), Scheme.ONE_OUT, 1),
        (sk.TimeSeriesSplit(), Scheme.TIME, 1),
        (list(ft.Bootstrap(3).split(range(200))), Scheme.BOOTSTRAP, 3),
        ([(range(50, 200), range(50))] * 5, Scheme.OTHER, 1),
    ],
)
def test_others_splits_are_recognised(resampling, scheme, repeats, table):
    X, y = table
    plan = make_plan(resampling, X, y, make_target(y, "classification"), None)
    assert (plan.scheme, plan.repeats) == (scheme, repeats)


def test_the_same_splits_give_the_same_statistics_however_they_come(table):
    folds, tree = ft.KFold(4, repeats=2), ft.DecisionTreeClassifier(max_depth=2)
    masks = [[np.isin(range(200), rows) for rows in pair] for pair in folds.split(*table)]
    expected = ft.evaluate(tree, *table, resampling=folds).versus_baseline
    for given in (folds.split(*table), masks):
        assert ft.evaluate(tree, *table, resampling=given).versus_baseline == expected


def test_a_splitter_counts_the_rows_of_a_dict_of_columns(table):
    X, y = table
    result = ft.evaluate(ft.ZeroRuleClassifier(), {"a": X[:, 0]}, y, resampling=sk.KFold(4))
    assert result.predictions["row"].tolist() == list(range(200))


def test_groups_reach_a_splitter_and_one_that_divides_them_is_noted(table):
    def notes(resampling):
        keywords = {"resampling": resampling, "groups": np.arange(200) % 7}
        return ft.evaluate(ft.ZeroRuleClassifier(), *table, **keywords).notes

    assert notes(sk.GroupKFold(3)) == []
    assert "group is on both sides of 1 split" in notes([(range(100), range(100, 200))])[0]


@pytest.mark.parametrize(
    ("resampling", "error", "message"),
    [
        (5, TypeError, r"KFold\(5\)"),
        ("kfold", TypeError, "resampling is"),
        (ft.KFold, TypeError, "resampling is"),
        ([], ValueError, "no splits"),
        ([1, 2], ValueError, "split 1 is not a"),
        ([([0, 1], [])], ValueError, "test rows of split 1 are empty"),
        ([([0, 1], [200])], ValueError, "include 200"),
        ([([-1], [2])], ValueError, "include -1"),
        ([([0.5], [2])], ValueError, "whole numbers"),
        ([([0], [1]), ([0, 1], [1, 2])], ValueError, "split 2 has row 1 among both"),
    ],
)
def test_bad_splits_are_refused(resampling, error, message, table):
    with pytest.raises(error, match=message):
        ft.evaluate(ft.ZeroRuleClassifier(), *table, resampling=resampling)


@pytest.fixture
def inner_folds(monkeypatch, table):
    """Runs a self-tuning tree, and gives the inner folds of all outer splits."""
    found, tune = [], trees.tune

    def watch(grow_rows, apply_rows, *args, **keywords):
        trained = []

        def grow(rows, n_threads):
            trained.append(rows)
            return grow_rows(rows, n_threads)

        def apply(tree, rows):
            found.append((trained[-1], rows))
            return apply_rows(tree, rows)

        return tune(grow, apply, *args, **keywords)

    def run(**keywords):
        ft.evaluate(ft.DecisionTreeClassifier(prune="cv", max_depth=2), *table, **keywords)
        return found

    monkeypatch.setattr(trees, "tune", watch)
    return run


@pytest.mark.parametrize("resampling", [ft.KFold(2), ft.HoldOut(), sk.GroupKFold(2)])
def test_inner_folds_keep_groups_whole(resampling, inner_folds):
    groups = np.arange(200) % 12
    folds = inner_folds(resampling=resampling, groups=groups)
    assert folds
    assert not any(set(groups[train]) & set(groups[test]) for train, test in folds)


@pytest.mark.parametrize("resampling", [ft.TimeSplit(2, gap=3), sk.TimeSeriesSplit(2, gap=3)])
def test_inner_folds_run_forward_in_time(resampling, inner_folds):
    folds = inner_folds(resampling=resampling)
    assert len(folds) == 20
    assert all(train.max() + 3 < test.min() for train, test in folds)


def test_inner_folds_keep_a_bootstraps_copies_together(inner_folds):
    folds = inner_folds(resampling=ft.Bootstrap(1))
    assert len(folds) == 10
    assert not any(set(train) & set(test) for train, test in folds)


def test_a_single_training_group_is_left_unpruned(inner_folds):
    assert inner_folds(resampling=ft.KFold(2), groups=np.arange(200) % 2) == []
