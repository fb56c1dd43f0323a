"""The from-scratch style that tutorials teach.

A data set is a list of rows with the label last, and randomness comes from the `random` module.
"""

import csv
import os
from collections.abc import Callable, Iterable, Sequence
from numbers import Integral, Real
from random import randrange
from typing import Any

from fasttree.models import DecisionTreeClassifier, ZeroRuleClassifier, ZeroRuleRegressor

__all__ = [
    "accuracy_metric",
    "cross_validation_split",
    "decision_tree",
    "evaluate_algorithm",
    "load_csv",
    "str_column_to_float",
    "train_test_split",
    "zero_rule_algorithm_classification",
    "zero_rule_algorithm_regression",
]

_Rows = list[list[Any]]


def load_csv(filename: str | os.PathLike[str]) -> list[list[str]]:
    """The rows of a UTF-8 file as lists of strings, with empty lines left out."""
    with open(filename, newline="", encoding="utf-8-sig") as file:
        reader = csv.reader(file, strict=True)
        try:
            return [row for row in reader if len(row) > 1 or (row and row[0].strip())]
        except csv.Error as error:
            raise ValueError(f"{filename}, line {reader.line_num}: {error}") from None


def str_column_to_float(dataset: _Rows, column: int) -> None:
    """Converts one column in place. If any cell is no number, nothing is changed."""
    numbers = []
    for index, row in enumerate(dataset):
        try:
            numbers.append(float(row[column]))
        except IndexError:
            raise ValueError(f"row {index} has no column {column}") from None
        except (TypeError, ValueError):
            raise ValueError(
                f"row {index}, column {column}: {row[column]!r:.40} is not a number"
            ) from None
    for row, number in zip(dataset, numbers, strict=True):
        row[column] = number


def train_test_split(dataset: _Rows, split: float) -> tuple[_Rows, _Rows]:
    """The share `split` of the rows, drawn at random, and the rest."""
    if not 0 <= split <= 1:
        raise ValueError(f"split is the training share, from 0 to 1, not {split!r}")
    train: _Rows = []
    rest = list(dataset)
    while len(train) < split * len(dataset):
        train.append(_draw(rest))
    return train, rest


def cross_validation_split(dataset: _Rows, n_folds: int) -> list[_Rows]:
    """Folds of `len(dataset) // n_folds` rows, drawn at random. The remainder is unused."""
    if not isinstance(n_folds, Integral) or n_folds < 1:
        raise ValueError(f"n_folds must be a whole number of at least 1, not {n_folds!r}")
    if n_folds > len(dataset):
        raise ValueError(f"more folds than rows: {n_folds:,} for {len(dataset):,}")
    rest = list(dataset)
    return [[_draw(rest) for _ in range(len(dataset) // n_folds)] for _ in range(n_folds)]


def accuracy_metric(actual: Sequence[Any], predicted: Sequence[Any]) -> float:
    """The percentage of predictions that are right."""
    if len(actual) != len(predicted):
        raise ValueError(f"there are {len(predicted):,} predictions for {len(actual):,} labels")
    if not len(actual):
        raise ValueError("there are no labels to score")
    return sum(1 for a, p in zip(actual, predicted, strict=True) if a == p) / len(actual) * 100.0


def evaluate_algorithm(
    dataset: _Rows,
    algorithm: Callable[..., Sequence[Any]],
    resampling: float | Callable[[_Rows], Iterable[tuple[_Rows, _Rows]]],
    *args: Any,
    metric: Callable[[Sequence[Any], Sequence[Any]], float] = accuracy_metric,
) -> Any:
    """Scores `algorithm(train, test, *args)`, whose test rows have the label None.

    `resampling` is a training share, which gives one score; or a number of folds, or a function
    `dataset -> [(train, test), ...]`, which give a list of scores.
    """

    def score(train: _Rows, test: _Rows) -> float:
        if not len(train) or not len(test):
            raise ValueError(f"the split leaves no rows to {'test' if len(train) else 'train on'}")
        # Training rows are copied too: what one fold does to them must not reach the next.
        given = [list(row) for row in train], [[*row[:-1], None] for row in test]
        predicted = list(algorithm(*given, *args))
        if len(predicted) != len(test):
            raise ValueError(f"there are {len(predicted):,} predictions for {len(test):,} rows")
        return metric([row[-1] for row in test], predicted)

    if callable(resampling):
        return [score(train, test) for train, test in resampling(dataset)]
    if isinstance(resampling, Integral):
        folds = cross_validation_split(dataset, resampling)
        return [
            score([row for fold in folds[:i] + folds[i + 1 :] for row in fold], test)
            for i, test in enumerate(folds)
        ]
    if isinstance(resampling, Real):
        return score(*train_test_split(dataset, resampling))
    raise TypeError(f"resampling is a share, a number of folds or a function, not {resampling!r}")


def zero_rule_algorithm_classification(train: _Rows, test: _Rows) -> list[Any]:
    """The most frequent training label for each test row; the first in sorted order wins a tie."""
    labels = _labels(train)
    return _for_each(test, ZeroRuleClassifier().fit([[0]] * len(labels), labels))


def zero_rule_algorithm_regression(train: _Rows, test: _Rows) -> list[float]:
    """The mean training label for each test row."""
    labels = _labels(train)
    return _for_each(test, ZeroRuleRegressor().fit([[0]] * len(labels), labels))


def decision_tree(
    train: _Rows, test: _Rows, max_depth: int = 10, min_samples: int = 2
) -> list[Any]:
    """Predictions of the compiled entropy tree. A node of under `min_samples` rows is a leaf."""
    tree = DecisionTreeClassifier(
        max_depth=max_depth,
        min_samples_split=2 if min_samples == 1 else min_samples,
        merge_leaves=True,
    )
    tree.fit([row[:-1] for row in train], _labels(train))
    return tree.predict([row[:-1] for row in test]).tolist() if len(test) else []


def _draw(rows: _Rows) -> list[Any]:
    return rows.pop(randrange(len(rows)))


def _labels(train: _Rows) -> list[Any]:
    if not len(train):
        raise ValueError("there are no training rows")
    return [row[-1] for row in train]


def _for_each(test: _Rows, zero_rule: Any) -> list[Any]:
    return zero_rule.predict([[0]]).tolist() * len(test)
