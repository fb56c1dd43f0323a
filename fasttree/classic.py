"""The from-scratch style that tutorials teach.

A data set is a list of rows with the label last, and randomness comes from the `random` module.
"""

import csv
import os
from collections.abc import Callable, Iterable, Sequence
from numbers import Integral, Real
from random import randrange
from typing import Any

from fasttree.io.addresses import refuse_address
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
    """Read a CSV file, and leave out its empty lines.

    Parameters
    ----------
    filename : str or path-like
        A file in UTF-8.

    Returns
    -------
    list of list of str
        Its rows, with any header as the first.

    Examples
    --------
    >>> from fasttree.classic import load_csv
    >>> load_csv("examples/penguins.csv")[1][:2]
    ['Adelie', 'Torgersen']
    """
    refuse_address(filename)
    with open(filename, newline="", encoding="utf-8-sig") as file:
        reader = csv.reader(file, strict=True)
        try:
            return [row for row in reader if len(row) > 1 or (row and row[0].strip())]
        except csv.Error as error:
            raise ValueError(f"{filename}, line {reader.line_num}: {error}") from None


def str_column_to_float(dataset: _Rows, column: int) -> None:
    """Convert one column in place. If any cell is no number, nothing is changed.

    Parameters
    ----------
    dataset : list of list
        The rows.
    column : int
        The column's index, from 0.

    Examples
    --------
    >>> from fasttree.classic import str_column_to_float
    >>> rows = [["1.5", "a"], [" 2", "b"]]
    >>> str_column_to_float(rows, 0)
    >>> rows
    [[1.5, 'a'], [2.0, 'b']]
    """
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
    """Draw training rows at random.

    Parameters
    ----------
    dataset : list of list
        The rows, each with its label last.
    split : float
        The share to train on, from 0 to 1. It is rounded up to whole rows.

    Returns
    -------
    train, test : list of list
        The rows that were drawn, and the rest.

    Examples
    --------
    >>> from fasttree.classic import train_test_split
    >>> train, test = train_test_split([[n] for n in range(10)], 0.6)
    >>> len(train), len(test)
    (6, 4)
    """
    if not 0 <= split <= 1:
        raise ValueError(f"split is the training share, from 0 to 1, not {split!r}")
    train: _Rows = []
    rest = list(dataset)
    while len(train) < split * len(dataset):
        train.append(_draw(rest))
    return train, rest


def cross_validation_split(dataset: _Rows, n_folds: int) -> list[_Rows]:
    """Draw folds of one size at random.

    Parameters
    ----------
    dataset : list of list
        The rows, each with its label last.
    n_folds : int
        The number of folds.

    Returns
    -------
    list of list of list
        Folds of `len(dataset) // n_folds` rows. The remainder is unused.

    Examples
    --------
    >>> from fasttree.classic import cross_validation_split
    >>> [len(fold) for fold in cross_validation_split([[n] for n in range(10)], 3)]
    [3, 3, 3]
    """
    if not isinstance(n_folds, Integral) or n_folds < 1:
        raise ValueError(f"n_folds must be a whole number of at least 1, not {n_folds!r}")
    if n_folds > len(dataset):
        raise ValueError(f"more folds than rows: {n_folds:,} for {len(dataset):,}")
    rest = list(dataset)
    return [[_draw(rest) for _ in range(len(dataset) // n_folds)] for _ in range(n_folds)]


def accuracy_metric(actual: Sequence[Any], predicted: Sequence[Any]) -> float:
    """The percentage of predictions that are right.

    Parameters
    ----------
    actual, predicted : sequence
        The labels, and a prediction for each.

    Returns
    -------
    float
        From 0 to 100.

    Examples
    --------
    >>> from fasttree.classic import accuracy_metric
    >>> accuracy_metric([0, 0, 1, 1], [0, 1, 1, 1])
    75.0
    """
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
    """Score an algorithm on rows that it has not seen.

    Parameters
    ----------
    dataset : list of list
        The rows, each with its label last.
    algorithm : callable
        `algorithm(train, test, *args) -> predictions`. It gets copies of the rows, and the test
        rows have the label None.
    resampling : float, int or callable
        A training share, a number of folds, or a function `dataset -> [(train, test), ...]`.
    *args
        Further arguments of the algorithm.
    metric : callable, default=accuracy_metric
        `metric(actual, predicted) -> float`.

    Returns
    -------
    float or list of float
        One score for a training share, and otherwise one for each split.

    Examples
    --------
    >>> from fasttree.classic import decision_tree, evaluate_algorithm
    >>> rows = [[0, "low"], [1, "high"]] * 15
    >>> evaluate_algorithm(rows, decision_tree, 3)
    [100.0, 100.0, 100.0]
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
    """Predict the most frequent training label. The first in sorted order wins a tie.

    Parameters
    ----------
    train, test : list of list
        Rows with the label last. That of a test row is not read.

    Returns
    -------
    list
        That label, for each test row.

    Examples
    --------
    >>> from fasttree.classic import zero_rule_algorithm_classification
    >>> zero_rule_algorithm_classification([["a"], ["b"], ["b"]], [[None], [None]])
    ['b', 'b']
    """
    labels = _labels(train)
    return _for_each(test, ZeroRuleClassifier().fit([[0]] * len(labels), labels))


def zero_rule_algorithm_regression(train: _Rows, test: _Rows) -> list[float]:
    """Predict the mean training label.

    Parameters
    ----------
    train, test : list of list
        Rows with the label last. That of a test row is not read.

    Returns
    -------
    list of float
        That mean, for each test row.

    Examples
    --------
    >>> from fasttree.classic import zero_rule_algorithm_regression
    >>> zero_rule_algorithm_regression([[10], [15]], [[None]])
    [12.5]
    """
    labels = _labels(train)
    return _for_each(test, ZeroRuleRegressor().fit([[0]] * len(labels), labels))


def decision_tree(
    train: _Rows, test: _Rows, max_depth: int = 10, min_samples: int = 2
) -> list[Any]:
    """Grow the compiled entropy tree on the training rows, and predict the test rows.

    Parameters
    ----------
    train, test : list of list
        Rows with the label last. That of a test row is not read.
    max_depth : int, default=10
        The most splits from the root to a leaf.
    min_samples : int, default=2
        A node of fewer rows is a leaf.

    Returns
    -------
    list
        A label for each test row.

    Examples
    --------
    >>> from fasttree.classic import decision_tree
    >>> decision_tree([[1, "low"], [2, "low"], [8, "high"]], [[3, None], [7, None]])
    ['low', 'high']
    """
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


def _for_each(test: _Rows, zero_rule: ZeroRuleClassifier | ZeroRuleRegressor) -> list[Any]:
    return zero_rule.predict([[0]]).tolist() * len(test)
