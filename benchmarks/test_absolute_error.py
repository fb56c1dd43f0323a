"""Trees by absolute error, beside scikit-learn's."""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeRegressor

import fasttree as ft
from benchmarks.tables import REGRESSION_SETS, as_matrix

TIES = 0.005  # the two break ties differently, which moves the loss a little either way


@pytest.mark.parametrize("name", [*REGRESSION_SETS, "california_housing"])
@pytest.mark.parametrize("depth", [3, 10])
def test_absolute_error(race, figure, name, table, depth):
    X, y = as_matrix(table[0]), table[1]
    ours = ft.DecisionTreeRegressor(criterion="absolute_error", max_depth=depth, n_jobs=1)
    theirs = DecisionTreeRegressor(criterion="absolute_error", max_depth=depth, random_state=0)
    row = f"Absolute error, depth {depth}, one thread"
    race(row, name, lambda: ours.fit(X, y), lambda: theirs.fit(X, y), target="each 3")
    losses = [np.abs(model.predict(X) - y).mean() for model in (ours, theirs)]
    figure(f"{row}: training loss", name, f"{losses[0]:.7g} against {losses[1]:.7g}")
    assert losses[0] <= losses[1] * (1 + TIES)
