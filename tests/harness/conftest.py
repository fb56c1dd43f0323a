import warnings

import numpy as np
import pytest

import fasttree as ft


@pytest.fixture(autouse=True)
def _notes_are_read_from_results():
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        warnings.simplefilter("ignore", ft.EvaluationWarning)
        yield


@pytest.fixture
def table():
    """Two text classes that two of four columns predict, with noise."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 4))
    return X, np.where(X[:, 0] + X[:, 1] + rng.normal(0, 0.6, 200) > 0.4, "yes", "no")


@pytest.fixture
def pima(data_dir):
    rows = np.loadtxt(data_dir / "classic" / "pima-indians-diabetes.csv", delimiter=",")
    return rows[:, :-1], rows[:, -1]
