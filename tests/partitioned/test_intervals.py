"""A self-tuned tree has the same prediction intervals on partitions as in memory."""

import numpy as np
import pytest

import fasttree as ft
from tests.partitioned.conftest import FEATURES


@pytest.mark.usefixtures("client")
def test_intervals_are_those_of_the_rows_in_memory(frame, table):
    tree, found = ft.DecisionTreeRegressor(prune="auto", max_depth=2), []
    for rows in frame, table:
        X, y = rows[FEATURES], rows["price"]
        keywords = {"resampling": ft.HoldOut(), "independent": True, "refit": True}
        result = ft.evaluate(tree, X, y, interval=0.9, **keywords)
        for each in result, ft.score(result.model, X, y, interval=0.9):
            found.append((each.prediction_intervals.coverage, each.prediction_intervals.mean_width))
    assert found[2:] == [pytest.approx(each) for each in found[:2]]
    ends = result.model.predict_interval(table[FEATURES]).compute()
    assert ends.columns.tolist() == pytest.approx([0.05, 0.95])
    np.testing.assert_array_equal(ends, result.model.predict_interval(frame[FEATURES]))
