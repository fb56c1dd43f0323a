"""What Dask does unasked: it sorts rows, joins partitions, computes late and reads again."""

from functools import partial

import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
import pytest

import fasttree as ft
from fasttree.partitioned.row_order import IndexDigest
from tests.partitioned.conftest import opened

Stump = partial(ft.DecisionTreeClassifier, max_depth=1)
ROWS = pd.DataFrame({"x": np.arange(60.0), "key": np.arange(60) * 7 % 60, "y": np.arange(60) // 30})
MIXED = ROWS.sample(frac=1, random_state=0)
BY_TEXT = MIXED.set_axis("row " + MIXED.index.astype(str))
BY_DAY = ROWS.set_axis(pd.date_range("2024", periods=20).repeat(3))
lazy = partial(dd.from_pandas, npartitions=2)


def merged():
    return lazy(ROWS[["x", "key"]]).merge(lazy(ROWS[["key", "y"]]))


def assert_matched(X, y):
    table, y = opened(X[["x"]], y)
    assert len(table) == len(ROWS)
    np.testing.assert_array_equal(table.column(0) // 30, y)


@pytest.mark.parametrize(
    "make",
    [
        lambda: (lazy(MIXED), MIXED["y"]),
        lambda: (lazy(MIXED), MIXED["y"].to_numpy()),
        lambda: (lazy(MIXED), MIXED["y"].reset_index(drop=True)),
        lambda: (lazy(MIXED), lazy(MIXED["y"].reset_index(drop=True))),
        lambda: (lazy(BY_TEXT), BY_TEXT["y"]),
        lambda: (lazy(MIXED).persist(), MIXED["y"].tolist()),
        lambda: (lazy(MIXED).reset_index(drop=True), MIXED["y"]),
        lambda: (lazy(MIXED, sort=False), lazy(MIXED["y"])),
        lambda: (lazy(MIXED.reset_index(drop=True)), lazy(MIXED["y"], npartitions=3)),
        lambda: (lazy(ROWS).set_index("key"), ROWS["y"]),
        lambda: (lazy(ROWS).sample(frac=1.0, random_state=0), ROWS["y"].to_numpy()),
        lambda: (merged().persist(), merged()["y"]),
        lambda: (lazy(ROWS).drop_duplicates(), ROWS["y"].to_numpy()),
        lambda: (lazy(ROWS).nlargest(60, "x"), ROWS["y"].to_numpy()),
        lambda: (lazy(ROWS).groupby("key").mean(), ROWS["y"].to_numpy()),
        lambda: (lazy(ROWS).groupby("key").sum(), ROWS["y"].to_numpy()),
    ],
)
def test_a_target_that_may_be_in_another_order_is_refused(client, make):
    X, y = make()
    with pytest.raises(ValueError, match=r"X and y .* order"):
        Stump().fit(X[["x"]], y)


@pytest.mark.parametrize(
    "make",
    [
        lambda: (lazy(ROWS), ROWS["y"].to_numpy()),
        lambda: (lazy(ROWS).persist(), ROWS["y"].to_numpy()),
        lambda: (lazy(MIXED, sort=False), MIXED["y"].to_numpy()),
        lambda: (lazy(MIXED), lazy(MIXED["y"], npartitions=3)),
        lambda: (lazy(BY_TEXT), BY_TEXT["y"].sort_index()),
        lambda: (lazy(BY_DAY).persist(), lazy(BY_DAY)["y"]),
        lambda: (merged(), merged()["y"]),
        lambda: (lazy(ROWS).drop_duplicates(), lazy(ROWS).drop_duplicates()["y"]),
    ],
)
def test_a_target_in_the_same_order_is_taken(client, make):
    assert_matched(*make())


def test_weights_and_groups_are_checked_in_every_call(client):
    X, y, loose = lazy(MIXED)[["x"]], lazy(MIXED)["y"], MIXED["key"].to_numpy()
    model = Stump().fit(ROWS[["x"]], ROWS["y"])
    for name, call in [
        ("sample_weight", model.score),
        ("groups", Stump().fit),
        ("groups", partial(ft.evaluate, Stump())),
        ("sample_weight", partial(ft.score, model)),
    ]:
        with pytest.raises(ValueError, match=f"X and {name} may differ"):
            call(X, y, **{name: loose})


def test_the_digest_of_an_index_does_not_depend_on_its_partitions():
    index = BY_TEXT.index
    parts = list(map(IndexDigest.of, [index[:7], index[:0], index[7:].astype(object)]))
    assert IndexDigest.joined(parts) == IndexDigest.of(index) != IndexDigest.of(index[::-1])


def test_narrow_reads_of_parquet_files_pair_up(client, tmp_path):
    lazy(ROWS.assign(**dict.fromkeys("abcdefgh", 0.0)), npartitions=5).to_parquet(tmp_path)
    read = partial(dd.read_parquet, tmp_path)
    assert_matched(read().persist(), read()["y"])
    assert_matched(read(columns=["x", "a", "b"]), read(columns=["y"])["y"])
    assert_matched(read(), read()["y"].persist())
    assert_matched(read(), ROWS["y"].to_numpy())


def test_a_lazy_prediction_is_that_of_the_model_at_the_time(client):
    model = Stump().fit(ROWS[["x"]], ROWS["y"])
    first = model.predict(lazy(ROWS))
    second = model.fit(ROWS[["x"]], 1 - ROWS["y"]).predict(lazy(ROWS))
    assert first.compute().tolist() == ROWS["y"].tolist() == (1 - second.compute()).tolist()


@pytest.mark.parametrize("index", [pd.date_range("2024", periods=60), BY_TEXT.index.sort_values()])
def test_a_lazy_prediction_is_saved_with_its_own_index(client, tmp_path, index):
    rows = ROWS.set_axis(index.rename("id"))
    model, table = Stump().fit(rows[["x"]], rows["y"].astype(str)), lazy(rows)
    table = table[table["x"] >= 40]  # the first partition is empty
    model.predict_proba(table).assign(label=model.predict(table)).to_parquet(tmp_path)
    assert pd.read_parquet(tmp_path)["label"].to_dict() == dict.fromkeys(index[40:], "1")


@pytest.mark.parametrize(("column", "cell"), [("x", -1.0), ("kind", "c")])
def test_one_cell_that_changed_before_a_second_reading_is_noticed(client, tmp_path, column, cell):
    rows = pd.DataFrame({"x": np.arange(100_000.0), "kind": ["a"] * 99_999 + ["b"]})
    rows.to_pickle(path := tmp_path / "rows.pickle")
    X = opened(dd.from_map(pd.read_pickle, [path], meta=rows.iloc[:0]), None)[0]
    rows.loc[99_999, column] = cell
    rows.to_pickle(path)

    homes = X.store.tasks.homes()
    (process,) = client.run(lambda dask_worker: dask_worker.pid, workers=homes, nanny=True).values()
    psutil.Process(process).kill()
    with pytest.raises(RuntimeError, match="held other rows"):
        Stump().fit(X, np.arange(100_000) // 50_000)
