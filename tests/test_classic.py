import copy
import random
from statistics import mean

import pytest

from fasttree import classic


@pytest.fixture(autouse=True)
def _seed():
    random.seed(1)


@pytest.fixture
def pima(data_dir):
    dataset = classic.load_csv(data_dir / "classic" / "pima-indians-diabetes.csv")
    for column in range(len(dataset[0])):
        classic.str_column_to_float(dataset, column)
    return dataset


def test_pima_gives_the_published_hold_out_score(pima):
    score = classic.evaluate_algorithm(pima, classic.zero_rule_algorithm_classification, 0.6)
    assert round(score, 3) == 67.427


def test_pima_gives_the_published_fold_scores(pima):
    scores = classic.evaluate_algorithm(pima, classic.zero_rule_algorithm_classification, 5)
    assert [round(score, 3) for score in scores] == [62.092, 64.706, 64.706, 64.706, 69.281]
    assert round(mean(scores), 3) == 65.098


def test_hazelnuts_score_as_published(data_dir):
    nuts = classic.load_csv(data_dir / "classic" / "hazelnuts_rows.csv")[1:]
    for column in range(10):
        classic.str_column_to_float(nuts, column)
    assert len(classic.train_test_split(nuts, 0.67)[1]) == 66
    scores = [classic.evaluate_algorithm(nuts, classic.decision_tree, 0.67) for _ in range(200)]
    assert mean(scores) == pytest.approx(87.2, abs=1.5)


def test_load_csv_leaves_out_empty_lines_only(tmp_path):
    (tmp_path / "a.csv").write_bytes('\ufeff1,"é,\nb"\r\n\r\n  \r\n,\r\n2,c'.encode())
    assert classic.load_csv(tmp_path / "a.csv") == [["1", "é,\nb"], ["", ""], ["2", "c"]]


def test_an_unclosed_quote_does_not_swallow_rows(tmp_path):
    (tmp_path / "a.csv").write_text('1,"a\n2,b\n')
    with pytest.raises(ValueError, match=r"a\.csv, line 2"):
        classic.load_csv(tmp_path / "a.csv")


def test_a_column_is_converted_whole_or_not_at_all():
    dataset = [[" 1.5", "2"], ["3", "?"]]
    classic.str_column_to_float(dataset, 0)
    with pytest.raises(ValueError, match=r"row 1, column 1: '\?' is not a number"):
        classic.str_column_to_float(dataset, 1)
    assert dataset == [[1.5, "2"], [3.0, "?"]]


def test_splits_draw_each_row_at_most_once():
    dataset = [[i] for i in range(11)]
    train, test = classic.train_test_split(dataset, 0.5)
    assert len(train) == 6
    assert sorted(train + test) == dataset
    folds = classic.cross_validation_split(dataset, 3)
    assert [len(fold) for fold in folds] == [3, 3, 3]
    assert len({row[0] for fold in folds for row in fold}) == 9


def test_an_algorithm_gets_its_arguments_and_copies_without_test_labels():
    dataset = [[i, "a"] for i in range(6)]
    before, calls = copy.deepcopy(dataset), []

    def algorithm(train, test, label):
        calls.append(copy.deepcopy((train, test)))
        train[0][0] = test[0][0] = "changed"
        return [label] * len(test)

    assert classic.evaluate_algorithm(dataset, algorithm, 3, "a") == [100, 100, 100]
    assert dataset == before
    first, second, third = ([row[0] for row in test] for _, test in calls)
    assert calls[1][0] == [[i, "a"] for i in first + third]
    assert calls[1][1] == [[i, None] for i in second]


def test_equal_folds_are_left_out_by_position():
    def count(train, test):
        return [len(train)] * len(test)

    scores = classic.evaluate_algorithm([[0, 0]] * 6, count, 3, metric=lambda _, sizes: sizes[0])
    assert scores == [4, 4, 4]


def test_a_function_can_make_the_splits():
    dataset = [[0, 1.0], [0, 3.0], [0, 7.0]]
    scores = classic.evaluate_algorithm(
        dataset,
        classic.zero_rule_algorithm_regression,
        lambda rows: [(rows[:2], rows[2:]), (rows[1:], rows[:1])],
        metric=lambda actual, predicted: actual[0] - predicted[0],
    )
    assert scores == [5, -4]


def test_zero_rule_breaks_a_tie_by_sorted_order():
    assert classic.zero_rule_algorithm_classification([["b"], ["a"]], [[None]] * 2) == ["a", "a"]


def test_the_tree_obeys_its_limits():
    xor = [[0, 0, "n"], [0, 1, "y"], [1, 0, "y"], [1, 1, "n"]]
    assert classic.decision_tree(xor, xor) == list("nyyn")
    assert classic.decision_tree(xor, xor, 10, 1) == list("nyyn")
    assert classic.decision_tree(xor, xor, 1) == list("nnnn")
    assert classic.decision_tree(xor, xor, 10, 3) == list("nnnn")


@pytest.mark.parametrize(
    ("resampling", "error", "message"),
    [
        (1.0, ValueError, "no rows to test"),
        (0.0, ValueError, "no rows to train on"),
        (1.5, ValueError, "training share"),
        (1, ValueError, "no rows to train on"),
        (0, ValueError, "n_folds"),
        (5, ValueError, "more folds than rows"),
        ("5", TypeError, "resampling is"),
        (2, ValueError, "1 predictions for 2 rows"),
    ],
)
def test_bad_input_names_its_cause(resampling, error, message):
    with pytest.raises(error, match=message):
        classic.evaluate_algorithm([[0, 0]] * 4, lambda train, test: [0], resampling)
