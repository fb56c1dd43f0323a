"""Untidy files as they were published."""

import csv

import numpy as np
import pytest

from fasttree.io import read_table
from tests.io.tables import values

# The flag that each file needs, the ids that are left out, and the rows with no label.
FILES = {
    "adult.data": ({}, 0, 0),
    "horse-colic.data": ({}, 0, 0),
    "ecoli.data": ({}, 1, 0),
    "breast-cancer.csv": ({}, 0, 0),
    "auto-mpg.data": ({}, 0, 0),
    "winequality-red.csv": ({}, 0, 0),
    "SeoulBikeData.csv": ({"encoding": "latin-1"}, 0, 0),
    "AirQualityUCI.csv": ({"missing": -200}, 0, 366),
    "Heart.csv": ({}, 1, 0),
    "Hitters.csv": ({}, 1, 59),
    "titanic_train.csv": ({}, 2, 0),
    "Real estate valuation data set.xlsx": ({}, 1, 0),
    "labor.arff": ({}, 0, 0),
    "banknote_authentication.csv": ({}, 0, 0),
}


@pytest.mark.parametrize("name", FILES)
def test_gives_what_is_expected(data_dir, name):
    options, n_ids, n_unlabelled = FILES[name]
    with open(data_dir / "wild" / "expected.csv") as stream:
        expected = next(row for row in csv.DictReader(stream) if row["file"] == name)
    path, target = data_dir / "wild" / name, int(expected["target_index"])
    for flag in options:
        with pytest.raises(ValueError, match=f"--{flag}"):
            read_table(path, target=target)
    table = read_table(path, target=target, **options)
    assert table.X.shape == (
        int(expected["rows"]) - n_unlabelled,
        int(expected["features"]) - n_ids,
    )
    assert table.target_name == (expected["target"] or f"column{target + 1}")
    classes = str(len(np.unique(table.y))) if table.task == "classification" else table.task
    assert classes == expected["classes"]


def test_air_quality_names_its_marker(data_dir):
    path = data_dir / "wild" / "AirQualityUCI.csv"
    for target in "CO(GT)", "NOx(GT)", "T":
        with pytest.raises(ValueError, match="add --missing -200,"):
            read_table(path, target=target)
    table = read_table(path, target="C6H6(GT)", missing="-200")
    assert [column.kind for column in table.X.columns] == ["date"] + ["numeric"] * 13


def test_hazelnuts_are_the_same_either_way_up(data_dir):
    by_column = read_table(data_dir / "classic" / "hazelnuts.txt", transpose=True, drop=0)
    by_row = read_table(data_dir / "classic" / "hazelnuts_rows.csv")
    assert values(by_column.X) == values(by_row.X)
    assert by_column.y.tolist() == by_row.y.tolist()
