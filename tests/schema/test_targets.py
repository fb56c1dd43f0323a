import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from fasttree.schema.target import check_weights, encode_labels, judge_task, to_numbers

HOLDERS = {
    "list": list,
    "objects": lambda cells: np.array(cells, object),
    "pandas": pd.Series,
    "nullable": lambda cells: pd.Series(cells).convert_dtypes(),
    "category": pd.Categorical,
    "index": pd.Index,
    "polars": pl.Series,
    "Arrow": pa.array,
}
each_holder = pytest.mark.parametrize("hold", HOLDERS.values(), ids=HOLDERS)


@pytest.mark.parametrize("hold", [np.array, *HOLDERS.values()], ids=["array", *HOLDERS])
@pytest.mark.parametrize(
    "labels", [["b", "", "B", "b"], [True, False], [5, -(2**62) - 1, 5, 0], [2.0, -0.0, 0.0]]
)
def test_labels_come_back_sorted_and_unchanged(hold, labels):
    classes, codes = encode_labels(hold(labels))
    assert classes.tolist() == sorted(set(labels))
    assert classes[codes].tolist() == labels
    assert isinstance(classes.tolist()[0], bool) == isinstance(labels[0], bool)


@pytest.mark.filterwarnings("error")
def test_a_list_of_half_floats_is_read_without_a_warning():
    assert encode_labels(list(np.float16([2, 1]))).codes.tolist() == [1, 0]


@each_holder
@pytest.mark.parametrize("label", ["a", 1, 1.0, True])
def test_a_missing_label_is_refused_with_its_row(hold, label):
    with pytest.raises(ValueError, match=r"missing label .* at row 1"):
        encode_labels(hold([label, None, label]))


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["a", np.nan], "missing label"),
        ([1, 2.5], r"continuous \(2.5 at row 1\)"),
        (np.array([1, 2.5]), r"continuous \(2.5 at row 1\)"),
        (np.array([1, 2.5], object), r"continuous \(2.5 at row 1\)"),
        ([1, np.inf], "continuous"),
        ([1, "1"], "mixes numbers"),
        ([1, 10**30], "beyond 64 bits"),
        ([-1, 2**63 + 1], "beyond 64 bits"),
        (np.array(["2020-01-01"], "M8[D]"), "dates"),
        ([dt.date(2020, 1, 1)], "dates"),
        (np.eye(2), "must be 1-D"),
        (pd.DataFrame({"a": [1], "b": [2]}), "must be 1-D"),
        ("species", "must be 1-D"),
        (None, "y is None"),
    ],
)
def test_what_is_no_label_is_refused(y, message):
    with pytest.raises(ValueError, match=message):
        encode_labels(y)


@pytest.mark.parametrize("y", [[[2], [1]], pl.DataFrame({"y": [2, 1]}), pd.DataFrame([2, 1])])
def test_a_table_of_one_column_is_taken_with_a_warning(y):
    with pytest.warns(UserWarning, match="column-vector"):
        assert encode_labels(y).codes.tolist() == [1, 0]


@each_holder
def test_numbers_and_their_gaps(hold):
    assert to_numbers(hold([3, 1, 3])).tolist() == [3, 1, 3]
    with pytest.raises(ValueError, match=r"missing value .* at row 1"):
        to_numbers(hold([3, None]))


@pytest.mark.parametrize(
    ("y", "message"),
    [([1, np.inf], "infinite at row 1"), (["1.5"], "text such as '1.5'"), ([dt.date.min], "dates")],
)
def test_what_is_no_number_is_refused(y, message):
    with pytest.raises(ValueError, match=message):
        to_numbers(y)


def test_a_gap_is_found_among_categories_beyond_64_bits():
    with pytest.raises(ValueError, match="missing value"):
        to_numbers(pd.Categorical([10**30, None]))


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([3, -1], "negative"),
        ([1, np.nan], "missing"),
        ([1, np.inf], "finite"),
        ([0, 0], "zero"),
        ([1e308, 1e308], "scale it down"),
        ([1], "1 values, but there are 2 rows"),
        (np.ones((2, 2)), "1-D"),
        ("balanced", "must hold numbers"),
    ],
)
def test_bad_weights(weights, message):
    with pytest.raises(ValueError, match=f"sample_weight.*{message}"):
        check_weights(weights, 2)


def test_one_weight_serves_all_rows():
    assert check_weights(2, 3).tolist() == [2, 2, 2]


@pytest.mark.parametrize(
    ("y", "task"),
    [
        (["a", "b"], "classification"),
        ([True, False], "classification"),
        (np.arange(20.0), "classification"),
        (pd.Categorical(range(30)), "classification"),
        (range(21), "regression"),
        ([0.5, 1], "regression"),
    ],
)
def test_the_task_is_judged_from_the_target(y, task):
    assert judge_task(y) == task
