from itertools import islice

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import model_selection
from sklearn.linear_model import LogisticRegression

import fasttree as ft

ALL = [ft.KFold(4), ft.HoldOut(repeats=3), ft.LeaveOneOut(), ft.Bootstrap(5), ft.TimeSplit(3)]
labels = st.lists(st.integers(0, 5), min_size=4, max_size=60).map(np.array)


def sets_tested(resampling, y, groups=None):
    return [test.tolist() for _, test in resampling.split(y, y, groups)]


@given(labels, st.integers(2, 4), st.booleans())
def test_folds_test_every_row_once_with_sizes_within_one(y, n_folds, stratify):
    pairs = list(ft.KFold(n_folds, stratify=stratify).split(y, y))
    assert sorted(np.concatenate([test for _, test in pairs])) == list(range(len(y)))
    assert np.ptp([len(test) for _, test in pairs]) <= 1
    for train, test in pairs:
        assert sorted([*train, *test]) == list(range(len(y)))
    if stratify:
        counts = [np.bincount(y[test], minlength=6) for _, test in pairs]
        assert np.ptp(counts, axis=0).max() <= 1


@given(labels, st.data())
def test_a_hold_out_has_its_size_and_leaves_each_class_in_training_if_it_can(y, data):
    size = data.draw(st.integers(1, len(y) - 1))
    [(train, test)] = ft.HoldOut(size).split(y, y)
    assert len(test) == size
    assert sorted([*train, *test]) == list(range(len(y)))
    assert len(set(y[train])) == min(len(set(y)), len(train))


@pytest.mark.parametrize("size", [1, 4, 7])
def test_repeated_hold_outs_favour_no_class(size):
    y = np.repeat([0, 1, 2], [60, 30, 10])
    tests = [test for _, test in ft.HoldOut(size, repeats=500).split(y, y)]
    counts = np.array([np.bincount(y[test], minlength=3) for test in tests])
    due = size * np.array([0.6, 0.3, 0.1])
    assert np.abs(counts - due).max() < 1
    assert counts.mean(axis=0) == pytest.approx(due, abs=0.07)


def test_several_targets_are_split_without_strata():
    Y = np.arange(24).reshape(12, 2)
    np.testing.assert_equal(list(ft.KFold(3).split(Y, Y)), list(ft.KFold(3).split(Y)))


def test_a_hold_out_keeps_the_classes_shares():
    y = np.repeat(["a", "b", "c"], [60, 30, 10])
    for _, test in ft.HoldOut(0.2, repeats=5).split(y, y):
        assert np.unique(y[test], return_counts=True)[1].tolist() == [12, 6, 2]


@pytest.mark.parametrize(
    ("share", "n_rows", "size"), [(1 / 3, 200, 67), (0.1, 14, 1), (0.25, 10, 3), (0.07, 100, 7)]
)
def test_a_share_becomes_the_nearest_number_of_rows(share, n_rows, size):
    [(_, test)] = ft.HoldOut(share).split(range(n_rows))
    assert len(test) == size


def test_a_lone_row_of_a_class_stays_in_training_with_a_warning():
    y = list("aaaabbbbc")
    with pytest.warns(ft.EvaluationWarning, match="class 'c'"):
        pairs = list(ft.HoldOut(repeats=30).split(y, y))
    assert all(8 in train for train, _ in pairs)
    with pytest.warns(ft.EvaluationWarning, match="class 'c'"):
        ft.evaluate(ft.ZeroRuleClassifier(), [[0]] * 9, y, resampling=ft.HoldOut())


def test_a_class_may_have_fewer_rows_than_folds():
    y = ["a"] * 20 + ["b"] * 3
    assert len(sets_tested(ft.KFold(), y)) == 10
    with pytest.warns(ft.EvaluationWarning, match="class 'b' has fewer than 12 rows"):
        sets_tested(ft.HoldOut(2), y)


def test_many_numbered_classes_are_each_a_stratum():
    y = np.arange(600) % 30
    for _, test in ft.KFold().split(y, y):
        assert np.bincount(y[test]).tolist() == [2] * 30


def test_numbers_are_stratified_by_quantile():
    y = np.random.default_rng(0).lognormal(size=1000)
    deciles = y.argsort().argsort() // 100
    for _, test in ft.KFold().split(y, y):
        assert np.bincount(deciles[test]).tolist() == [10] * 10


@pytest.mark.parametrize("groups", [None, np.repeat(np.arange(12), np.arange(1, 13))])
@pytest.mark.parametrize("kind", [ft.KFold, ft.HoldOut, ft.Bootstrap])
def test_the_seed_alone_fixes_the_splits(kind, groups):
    y = np.arange(78) % 2
    first = sets_tested(kind(repeats=2, seed=1), y, groups)
    assert sets_tested(kind(repeats=2, seed=1), y, groups) == first
    assert sets_tested(kind(repeats=2, seed=2), y, groups) != first
    assert sets_tested(kind(repeats=1, seed=1), y, groups) == first[: len(first) // 2]
    assert first[: len(first) // 2] != first[len(first) // 2 :]


@pytest.mark.parametrize("kind", [ft.KFold, ft.HoldOut, ft.Bootstrap])
def test_splits_are_made_lazily(kind):
    assert len(list(islice(kind(repeats=10**12).split(range(30)), 3))) == 3


@pytest.mark.parametrize("resampling", ALL, ids=repr)
@settings(max_examples=25)
@given(st.lists(st.integers(1, 3), min_size=12, max_size=25), st.randoms())
def test_groups_stay_whole(resampling, sizes, random):
    groups = np.repeat([f"g{i}" for i in range(len(sizes))], sizes)
    y = [random.randrange(3) for _ in groups]
    pairs = list(resampling.split(y, y, groups))
    assert len(pairs) == resampling.get_n_splits(y, y, groups)
    for train, test in pairs:
        assert len(train)
        assert len(test)
        assert not set(groups[train]) & set(groups[test])


@pytest.mark.parametrize("n_groups", [100, 3000])
def test_grouped_splits_are_even_and_stratified(n_groups):
    rng = np.random.default_rng(0)
    groups = rng.integers(n_groups, size=12_000)
    y = (rng.random(n_groups) < 0.2)[groups]
    folds = sets_tested(ft.KFold(5), y, groups)
    assert sorted(np.concatenate(folds)) == list(range(len(y)))
    for test in folds + sets_tested(ft.HoldOut(0.2, repeats=3), y, groups):
        assert len(test) == pytest.approx(2400, rel=0.08)
        assert y[test].mean() == pytest.approx(y.mean(), abs=0.05)


def test_leave_one_out():
    assert sets_tested(ft.LeaveOneOut(), [0, 1, 0]) == [[0], [1], [2]]
    assert sets_tested(ft.LeaveOneOut(), [0, 1, 0], ["b", "a", "b"]) == [[1], [0, 2]]


@pytest.mark.parametrize("n_rows", [2, 500])
def test_the_bootstrap_tests_the_rows_never_drawn(n_rows):
    for train, test in ft.Bootstrap().split(range(n_rows)):
        assert len(train) == n_rows
        assert len(test)
        assert set(test) == set(range(n_rows)) - set(train)


@pytest.mark.parametrize(("n_rows", "n_folds", "gap"), [(6, 5, 0), (103, 4, 0), (50, 3, 4)])
def test_time_splits_equal_scikit_learns(n_rows, n_folds, gap):
    X = np.zeros((n_rows, 1))
    theirs = model_selection.TimeSeriesSplit(n_folds, gap=gap).split(X)
    np.testing.assert_equal(list(ft.TimeSplit(n_folds, gap=gap).split(X)), list(theirs))


@pytest.mark.parametrize("resampling", ALL, ids=repr)
def test_each_serves_as_cv_with_the_same_splits(resampling, table):
    X, y = (part[:40] for part in table)
    theirs = model_selection.cross_val_score(LogisticRegression(), X, y, cv=resampling)
    ours = ft.evaluate(LogisticRegression(), X, y, resampling=resampling)
    assert ours.scores["accuracy"].tolist() == theirs.tolist()


def test_a_grid_search_passes_groups_on(table):
    search = model_selection.GridSearchCV(LogisticRegression(), {"C": [1, 2]}, cv=ft.LeaveOneOut())
    assert search.fit(*table, groups=np.arange(200) % 3).n_splits_ == 3


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ft.KFold(1), "n_folds"),
        (lambda: ft.KFold(2.5), "n_folds"),
        (lambda: ft.KFold(repeats=0), "repeats"),
        (lambda: ft.KFold(seed=None), "seed"),
        (lambda: ft.KFold(stratify="no"), "stratify is True or False"),
        (lambda: ft.HoldOut(stratify=np.arange(9)), "stratify is True or False"),
        (lambda: ft.HoldOut(0), "test_size"),
        (lambda: ft.HoldOut(1.0), "test_size"),
        (lambda: ft.HoldOut("a third"), "test_size"),
        (lambda: ft.Bootstrap(0), "repeats"),
        (lambda: ft.TimeSplit(gap=-1), "gap"),
        (lambda: ft.KFold().split(range(9)), "more folds than rows: 10 for 9 rows"),
        (lambda: ft.KFold(3).split(range(4), None, [0, 0, 1, 1]), "more folds than groups"),
        (lambda: ft.HoldOut(5).split(range(5)), "none of the 5 rows to train on"),
        (lambda: ft.HoldOut(0.01).split(range(5)), "none of the 5 rows to test"),
        (lambda: ft.Bootstrap().split([0]), "1 row cannot be split"),
        (lambda: ft.LeaveOneOut().split(range(3), None, [7, 7, 7]), "1 group cannot be split"),
        (lambda: ft.TimeSplit().split(range(5)), "more than 5 rows"),
        (lambda: ft.TimeSplit(gap=2).split(range(12)), "gap=2 leaves time split 1 no rows"),
        (lambda: ft.KFold(2).split(range(3), None, [1, 2]), "groups has 2 values"),
        (lambda: ft.KFold(2).split(range(3), None, ["a", None, "b"]), "missing value at row 1"),
        (lambda: ft.KFold(2).split(range(3), None, [1, 2, np.nan]), "missing value at row 2"),
    ],
)
def test_a_meaningless_request_is_refused_with_its_reason(make, message):
    with pytest.raises(ValueError, match=message):
        make()
