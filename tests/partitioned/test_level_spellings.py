"""Parts that spell a level in different ways give the table that one file gives."""

import numpy as np
import pandas as pd
import pytest

import fasttree as ft
from fasttree.io.plan import plan_table
from fasttree.partitioned.files import read_partitioned
from tests.tree.problems import assert_same_tree

CASES = [
    ([["New\u00a0York", "Oslo"], ["New York", "Oslo"]], ("New York", "Oslo")),
    ([["New\u00a0York", "Oslo"], ["New  York", " Oslo"]], ("New\u00a0York", "Oslo")),
    ([["1.0", "2.0"], ["1", "2"], ["1.00", "2"]], ("1", "2")),
    ([["1.0", "west"], ["1", "west"]], ("1", "west")),
]


def write(folder, parts, ending):
    """Each part's first level has the class `a`, and its second `b`."""
    folder.mkdir()
    for number, levels in enumerate(parts):
        rows = pd.DataFrame({"x": levels * 10, "y": ["a", "b"] * 10})
        getattr(rows, f"to_{ending}")(folder / f"{number}.{ending}", index=False)
    return folder


@pytest.mark.parametrize(("parts", "levels"), CASES)
@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_parts_share_one_spelling(client, tmp_path, parts, levels, ending):
    folder = write(tmp_path / "parts", parts, ending)
    lazy = read_partitioned(plan_table(folder, target="y", categorical=["x"]))
    whole = ft.read_table(folder, target="y", categorical=["x"])
    ours, expected = (ft.DecisionTreeClassifier().fit(each.X, each.y) for each in (lazy, whole))
    assert ours.columns_[0].levels == expected.columns_[0].levels == levels
    assert_same_tree(ours.tree_, expected.tree_)
    assert ft.export.sql(ours) == ft.export.sql(expected)


@pytest.mark.parametrize(("parts", "levels"), CASES)
def test_a_model_knows_its_levels_in_every_part(client, tmp_path, parts, levels):
    model = ft.DecisionTreeClassifier().fit({"x": np.array(levels)}, ["a", "b"])
    keywords = {"like": model}
    plan = plan_table(write(tmp_path / "parts", parts, "csv"), target="y", **keywords)
    table = read_partitioned(plan)
    assert table.X.column(0).tolist() == [0, 1] * 10 * len(parts)


@pytest.mark.parametrize(
    "parts", [*(parts for parts, _ in CASES), [["007", "2"], ["007", "west"], ["2", "3"]]]
)
def test_parts_share_their_groups(client, tmp_path, parts):
    folder = write(tmp_path / "parts", parts, "csv")
    for path in folder.iterdir():
        pd.read_csv(path, dtype=str).assign(z=np.arange(20)).to_csv(path, index=False)
    keywords = {"target": "y", "set_aside": ["x"], "extra": ["x"]}
    lazy, whole = (
        read_partitioned(plan_table(folder, **keywords)),
        ft.read_table(folder, **keywords),
    )
    assert lazy.set_aside["x"].tolist() == whole.set_aside["x"].tolist()
    assert lazy.extra["x"].tolist() == whole.extra["x"].tolist()
