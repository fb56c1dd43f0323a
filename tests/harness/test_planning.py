"""Others' splits, and what the outer splits mean for the inner ones."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn import model_selection as sk

import fasttree as ft
from fasttree.harness.resampling.planning import SplitPlanner
from fasttree.schema.target import make_target
from fasttree.splits.inner_folds import inner_folds as make_inner_folds
from fasttree.splits.plan import Scheme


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
    plan = SplitPlanner(resampling, None, make_target(y, "classification")).plan(X, y, None)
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
def inner_folds(table):
    """Runs a self-tuning tree, and gives the inner folds that it is offered in all outer splits."""
    found = []

    class Watched(ft.DecisionTreeClassifier):
        def fit_rows(self, prepared, rows, context):
            folds = make_inner_folds(rows, prepared.target, 0, context.rules)
            found.extend((fold.train(), fold.test) for fold in folds)
            return super().fit_rows(prepared, rows, context)

    def run(**keywords):
        ft.evaluate(Watched(prune="cv", max_depth=2), *table, **keywords)
        return found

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


@pytest.mark.parametrize("kind", [ft.KFold, ft.HoldOut, ft.Bootstrap])
def test_more_repeats_than_can_be_kept_are_refused(kind, table):
    with pytest.raises(ValueError, match="repeats is 1,000,000,000, and the limit is 10,000"):
        ft.evaluate(ft.ZeroRuleClassifier(), *table, resampling=kind(repeats=10**9))
    rows = np.zeros((200_000, 1), np.uint8)
    with pytest.raises(ValueError, match="10,000 repeats of 200,000 rows are too many"):
        ft.evaluate(ft.ZeroRuleClassifier(), rows, rows[:, 0], resampling=kind(repeats=10_000))


def test_folds_made_at_need_give_the_same_result(table, monkeypatch):
    def run():
        result = ft.evaluate(ft.DecisionTreeClassifier(max_depth=2), *table)
        return result.predictions, result.verdict

    expected = run()
    monkeypatch.setattr("fasttree.splits.split._MIN_ROWS_FOR_LAZY_FOLDS", 0)
    np.testing.assert_equal(run(), expected)


@pytest.mark.parametrize("kind", [np.array, list, pd.Series, partial(pd.array, dtype="Int64")])
def test_ids_too_long_for_a_float_stay_distinct_groups(kind, table):
    groups = kind([1_500_000_000_000_000_000 + row % 20 for row in range(200)])
    assert "20 groups" in ft.evaluate(ft.ZeroRuleClassifier(), *table, groups=groups).method


@pytest.mark.parametrize("resampling", [ft.KFold(2), ft.LeaveOneOut(), ft.HoldOut()], ids=repr)
def test_scikit_learn_routes_groups_to_a_resampling(resampling, table):
    groups = np.arange(200) % 4
    with sklearn.config_context(enable_metadata_routing=True):
        keywords = {"cv": resampling, "params": {"groups": groups}, "return_indices": True}
        rows = sk.cross_validate(ft.ZeroRuleClassifier(), *table, **keywords)["indices"]
    for train, test in zip(rows["train"], rows["test"], strict=True):
        assert not set(groups[train]) & set(groups[test])
