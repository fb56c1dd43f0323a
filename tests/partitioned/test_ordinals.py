"""Ordinal columns in partitions give the tree that they give in memory."""

import numpy as np
import pandas as pd
import pytest

import fasttree as ft
from fasttree.io.plan import plan_table
from fasttree.partitioned.files import read_partitioned
from tests.partitioned.conftest import dd, partitioned
from tests.tree.problems import assert_same_tree

ORDER = ("one", "two", "unused", "three", "four", "five", "six")


@pytest.fixture
def rooms(frame):
    """Of three runs of 200 rows, the first has no missing level, and the last no other."""
    cells = frame["rooms"].map(dict(enumerate(ORDER[:2] + ORDER[3:])))
    cells = cells.mask(np.arange(600) >= 380)
    return frame[["size", "town"]].assign(
        rooms=pd.Categorical(cells, ORDER, ordered=True), price=frame["price"]
    )


def fit(X, y):
    model = ft.DecisionTreeRegressor(max_depth=5).fit(X, y)
    assert (model.columns_[2].kind, model.columns_[2].levels) == ("ordinal", ORDER)
    assert 2 in model.tree_.feature
    return model


def test_a_dask_frame(client, rooms):
    X, y = rooms.drop(columns="price"), rooms["price"]
    lazy = partitioned(X, [200, 400])
    ours, expected = fit(lazy, y), fit(X, y)
    assert_same_tree(ours.tree_, expected.tree_)
    assert ours.predict(lazy).compute().tolist() == expected.predict(X).tolist()
    assert ours.score(lazy, y) == pytest.approx(expected.score(X, y))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda cat: cat.reorder_categories(ORDER[::-1]), "'rooms' has the order 'one', "),
        (lambda cat: cat.as_unordered(), "'rooms' holds ordered levels in one partition and text"),
    ],
)
def test_partitions_that_disagree_are_refused(client, rooms, change, message):
    parts = [rooms[:100], rooms[100:].assign(rooms=lambda part: change(part["rooms"].cat))]
    lazy = dd.from_map(pd.DataFrame.copy, parts, meta=rooms[:0], enforce_metadata=False)
    with pytest.raises(ValueError, match=message):
        ft.DecisionTreeRegressor().fit(lazy, rooms["price"])


@pytest.mark.parametrize(("ending", "ordered"), [("csv", {"rooms": ORDER}), ("parquet", None)])
def test_parts_of_a_folder(client, rooms, tmp_path, ending, ordered):
    for start in 0, 200, 400:
        getattr(rooms[start : start + 200], f"to_{ending}")(
            tmp_path / f"{start}.{ending}", index=False
        )
    lazy = read_partitioned(plan_table(tmp_path, ordered=ordered))
    whole = ft.read_table(tmp_path, ordered=ordered)
    assert_same_tree(fit(lazy.X, lazy.y).tree_, fit(whole.X, whole.y).tree_)


def test_dask_reads_the_order_from_parquet(client, rooms, tmp_path):
    partitioned(rooms, [200, 400]).to_parquet(tmp_path)
    lazy, whole = dd.read_parquet(tmp_path), rooms
    ours, expected = (fit(each.drop(columns="price"), each["price"]) for each in (lazy, whole))
    assert_same_tree(ours.tree_, expected.tree_)


def test_a_cell_that_is_not_listed_is_refused_beyond_the_sample(tmp_path, monkeypatch):
    monkeypatch.setattr("fasttree.io.plan._SAMPLE_CELLS", 0)
    (path := tmp_path / "table.csv").write_text("rooms,y\n" + "one,a\ntwo,b\n" * 600 + "ten,a\n")
    plan = plan_table(path, ordered={"rooms": ORDER})
    with pytest.raises(ValueError, match=r"row 1201 of .*'ten' is not among the ordered levels"):
        plan.read(0)
